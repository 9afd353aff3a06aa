import itertools
import tempfile

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support", "tests.agent.pools")

from tests.support.debugger import Debugger, Script  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def temporary_folder():
    """Takes the recordings and summaries of jobs. Its path is short enough for a socket's."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("TMPDIR", folder)
        patch.setenv("FLOWDAP_STATE_DIR", folder)
        yield


@pytest.fixture
def script(tmp_path):
    def write(source, name="job.py"):
        return Script(tmp_path / name, source)

    return write


@pytest.fixture
def new_debugger(tmp_path):
    started = []
    numbers = itertools.count()

    def start(**options):
        started.append(Debugger(tmp_path / f"adapter-{next(numbers)}.stderr", **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def debugger(new_debugger):
    return new_debugger()
