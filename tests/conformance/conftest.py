import os

import pytest

from tests.conformance.engines import ENGINES
from tests.conformance.shared import SharedDebugger, write_job
from tests.support.gates import Gates
from tests.support.requirements import require

# In one group, an engine's tests go to one process and so share its start.
GROUPED = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ENGINES]


@pytest.fixture(scope="session", params=GROUPED)
def engine(request):
    engine = ENGINES[request.param]
    require(engine.needs)
    return engine


@pytest.fixture(autouse=True)
def _is_in_the_sample(request):
    engine = request.getfixturevalue("engine") if "engine" in request.fixturenames else None
    is_sampled = engine and engine.sample and not os.environ.get("FLOWDAP_TEST_ALL_EXAMPLES")
    if is_sampled and not any(part in request.node.originalname for part in engine.sample):
        pytest.skip("needs FLOWDAP_TEST_ALL_EXAMPLES=1")


@pytest.fixture(scope="session")
def idle_debuggers(engine):
    idle = []
    yield idle
    for each in idle:
        each.close()


@pytest.fixture
def debugger(engine, idle_debuggers, tmp_path_factory):
    """The engine's shared session. A test that leaves its job unfinished takes it down too."""
    if not idle_debuggers:
        idle_debuggers.append(SharedDebugger(engine, tmp_path_factory.mktemp("driver")))
    shared = idle_debuggers.pop()
    yield shared
    if shared.is_running:
        shared.close()
    else:
        shared.reset()
        idle_debuggers.append(shared)


@pytest.fixture
def recorded(engine, request, tmp_path_factory):
    """As `debugger`, in a session that records to `run` in its folder."""
    if engine.records:
        yield request.getfixturevalue("debugger")
        return
    own = SharedDebugger(engine._replace(records=True), tmp_path_factory.mktemp("driver"))
    yield own
    own.close()


@pytest.fixture
def job(tmp_path):
    """Writes a script that maps `udf` over `range(rows)`, and prints the sorted results."""

    def write(source, *, udf="work", rows=4):
        return write_job(tmp_path / "job.py", source, udf, rows)

    return write


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)
