import itertools

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.debugger import Debugger, Script  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
