import os
from contextlib import closing

import pytest

from tests.conformance.engines import ENGINES
from tests.conformance.shared import Lender, write_job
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
def lenders(engine, tmp_path_factory):
    """The engine's, by whether the session records."""
    with closing(Lender(tmp_path_factory)) as plain, closing(Lender(tmp_path_factory)) as recording:
        yield {False: plain, True: recording}


@pytest.fixture
def debugger(engine, lenders):
    """The engine's shared session."""
    yield from lenders[engine.records].lend(lambda: engine)


@pytest.fixture
def recorded(engine, lenders):
    """As `debugger`, in a session that records to `run` in its folder."""
    yield from lenders[True].lend(lambda: engine._replace(records=True))


@pytest.fixture
def job(tmp_path):
    """Writes a script that maps `udf` over `range(rows)`, and prints the sorted results."""

    def write(source, *, udf="work", rows=4):
        return write_job(tmp_path / "job.py", source, udf, rows)

    return write


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)
