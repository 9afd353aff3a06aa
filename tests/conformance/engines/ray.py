from tests.conformance.engines.row import Engine
from tests.support.ray import ISOLATED

RAY_DATA = """
import local_ray, ray.data, ray_integers

def run(udf, count):
    local_ray.start()
    rows = ray.data.range(count, override_num_blocks=2).map(udf)
    return [row["id"] for row in rows.take_all()]
"""

WORKFLOW = """
import local_ray
from flowdap import Workflow

def run(udf, count):
    local_ray.start()
    return Workflow().source(range(count)).map(udf, workers=2).collect(executor="ray")
"""

REMOTE = """
import inspect, local_ray, ray

def run(udf, count):
    local_ray.start()
    if inspect.isfunction(udf):
        remotes = [ray.remote(udf)] * 2
    else:  # Ray takes no callable object, so two actors become copies of it
        def __init__(self, state):
            vars(self).update(state)

        kind = ray.remote(type(type(udf).__name__, (type(udf),), {"__init__": __init__}))
        actors = [kind.remote(vars(udf)) for _ in range(2)]
        remotes = [each.__call__ for each in actors]
    return ray.get([remotes[n % 2].remote(n) for n in range(count)])
"""

_SAMPLE = ("a_conditional_breakpoint", "a_failure_is_fixed", "all_repairs")

ENGINES = {
    "ray-data": Engine(
        RAY_DATA,
        "ray",
        frozenset({"partition", "task", "attempt"}),
        keeps_rows=False,
        prefix=ISOLATED,
        records=True,
    ),
    "workflow-ray": Engine(
        WORKFLOW,
        "ray",
        prefix=ISOLATED,
        records=True,
        sample=(
            *_SAMPLE,
            "a_segfault",
            "step_off_the_end",
            "a_skipped_row",
            "racing_workers",
            "seconds_are_exact",
        ),
    ),
    "ray-remote": Engine(
        REMOTE,
        "ray",
        frozenset({"task", "attempt"}),
        keeps_rows=False,
        prefix=ISOLATED,
        records=True,
        sample=_SAMPLE,
    ),
}
