import itertools
import textwrap
from contextlib import closing

import pytest

from tests.conformance.engines.row import Engine
from tests.conformance.shared import Lender
from tests.support.debugger import Script
from tests.support.gates import LIBRARY
from tests.support.ray import ISOLATED
from tests.support.requirements import require

HEAD = "import gates, local_ray, ray\nlocal_ray.start()\n"


@pytest.fixture(scope="session", autouse=True)
def _ray_is_installed():
    require("ray")


@pytest.fixture(scope="package")
def ray_lender(tmp_path_factory):
    with closing(Lender(tmp_path_factory)) as lender:
        yield lender


@pytest.fixture
def debugger(ray_lender):
    """One session and one Ray for all tests."""
    yield from ray_lender.lend(lambda: Engine("", prefix=ISOLATED))


@pytest.fixture
def job(tmp_path):
    numbers = itertools.count()

    def write(source):
        return Script(tmp_path / f"job_{next(numbers)}.py", HEAD + textwrap.dedent(source))

    return write


@pytest.fixture
def launch_alone(new_debugger):
    """For a job that starts Ray in a way of its own."""

    def launch(script):
        keys = {"cwd": str(script.path.parent), "env": {"PYTHONPATH": LIBRARY}}
        return new_debugger(prefix=ISOLATED).launch(script, **keys)

    return launch
