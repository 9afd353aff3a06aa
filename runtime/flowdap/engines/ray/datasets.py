"""Ray Data. UDFs are gated as a plan is about to run, so a `Dataset` holds only the user's own."""

from collections.abc import Callable
from typing import Any

from flowdap import udfs
from flowdap.engines.ray import cluster, loops
from flowdap.engines.ray.internals import FITTING
from flowdap.engines.ray.operators import find_use, gated_copy
from flowdap.wire.messages import Operator

_PLANNER = "ray.data._internal.planner.planner"


def install() -> None:
    FITTING.around(_PLANNER, "Planner.plan", _plan, takes="self logical_plan")
    for name in "plan_udf_map_op", "plan_filter_op":
        FITTING.around(loops.UDF_PLANNER, name, _plan_operator, takes="op")
    loops.install()


def _plan(original: Callable[..., object], planner: Any, logical_plan: Any) -> object:
    if cluster.has_agents:
        with FITTING.probing():
            udfs.report_plan(_steps_of(logical_plan.dag))
    return original(planner, logical_plan)


def _steps_of(last: Any) -> list[Operator]:
    steps: list[Operator] = []
    positions: dict[int, int] = {}
    for operator in last.post_order_iter():
        if id(operator) not in positions:
            positions[id(operator)] = len(steps)
            inputs = [positions[id(each)] for each in operator.input_dependencies]
            use = find_use(operator)
            steps.append(Operator(use.udf.name if use else operator.name, inputs, bool(use)))
    return steps


def _plan_operator(original: Callable[..., object], op: Any, *args: Any, **kwargs: Any) -> object:
    if cluster.has_agents:
        with FITTING.probing():
            if use := find_use(op):
                op = gated_copy(op, use)
    return original(op, *args, **kwargs)
