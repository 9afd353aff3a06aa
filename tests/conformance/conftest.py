import os
from contextlib import contextmanager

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
def borrow_debugger(engine, tmp_path_factory):
    """A test that leaves its job unfinished takes the shared session down too."""
    idle = {}

    @contextmanager
    def borrow(*, records):
        shared = idle.pop(records, None) or SharedDebugger(
            engine._replace(records=records), tmp_path_factory.mktemp("driver")
        )
        yield shared
        if shared.is_running:
            shared.close()
        else:
            shared.reset()
            idle[records] = shared

    yield borrow
    for each in idle.values():
        each.close()


@pytest.fixture
def debugger(engine, borrow_debugger):
    """The engine's shared session."""
    with borrow_debugger(records=engine.records) as shared:
        yield shared


@pytest.fixture
def recorded(borrow_debugger):
    """As `debugger`, in a session that records to `run` in its folder."""
    with borrow_debugger(records=True) as shared:
        yield shared


@pytest.fixture
def job(tmp_path):
    """Writes a script that maps `udf` over `range(rows)`, and prints the sorted results."""

    def write(source, *, udf="work", rows=4):
        return write_job(tmp_path / "job.py", source, udf, rows)

    return write


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)
