"""Ray Data. UDFs are gated as a plan is about to run, so a `Dataset` holds only the user's own."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import is_not
from typing import Any

from flowdap import udfs
from flowdap.engines.ray import apis, cluster
from flowdap.engines.ray.internals import FITTING
from flowdap.engines.ray.operators import find_use, gated_copy
from flowdap.wire.messages import Operator

_PLANNER = "ray.data._internal.planner.planner"
_UDF_PLANNER = "ray.data._internal.planner.plan_udf_map_op"

_RowLoop = Callable[..., Iterable[object]]


def install() -> None:
    FITTING.around(_PLANNER, "Planner.plan", _plan, takes="self logical_plan")
    for name in "plan_udf_map_op", "plan_filter_op":
        FITTING.around(_UDF_PLANNER, name, _plan_operator, takes="op")
    FITTING.around(_UDF_PLANNER, "_generate_transform_fn_for_map_rows", _make_row_loop, takes="fn")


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


def _make_row_loop(original: Callable[..., _RowLoop], fn: Any) -> _RowLoop:
    return partial(_without_skipped, original(fn)) if cluster.has_agents else original(fn)


def _without_skipped(loop: _RowLoop, *args: object) -> Iterable[object]:
    return filter(partial(is_not, apis.NO_ROW), loop(*args))
