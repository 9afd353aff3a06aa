import itertools
import textwrap

import pytest

from tests.conformance.engines.row import Engine
from tests.conformance.shared import SharedDebugger
from tests.support.debugger import Script
from tests.support.gates import LIBRARY
from tests.support.ray import ISOLATED
from tests.support.requirements import require

HEAD = "import gates, local_ray, ray\nlocal_ray.start()\n"


@pytest.fixture(scope="session", autouse=True)
def _ray_is_installed():
    require("ray")


@pytest.fixture(scope="package")
def idle_ray_debuggers():
    idle = []
    yield idle
    for each in idle:
        each.close()


@pytest.fixture
def debugger(idle_ray_debuggers, tmp_path_factory):
    """One session and one Ray for all tests. One that leaves its job unfinished takes it down."""
    if not idle_ray_debuggers:
        engine = Engine("", prefix=ISOLATED)
        idle_ray_debuggers.append(SharedDebugger(engine, tmp_path_factory.mktemp("driver")))
    shared = idle_ray_debuggers.pop()
    shared.request("setExceptionBreakpoints", filters=["udf", "contract", "uncaught"])
    yield shared
    if shared.is_running:
        shared.close()
    else:
        shared.reset()
        idle_ray_debuggers.append(shared)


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
