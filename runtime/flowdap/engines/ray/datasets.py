"""Ray Data. UDFs are gated as a plan is about to run, so a `Dataset` holds only the user's own."""

from collections.abc import Callable
from typing import Any

from flowdap.engines.ray import cluster, loops, plans
from flowdap.engines.ray.internals import FITTING
from flowdap.engines.ray.operators import find_use, gated_copy


def install() -> None:
    plans.install()
    for name in "plan_udf_map_op", "plan_filter_op":
        FITTING.around(loops.UDF_PLANNER, name, _plan_operator, takes="op")
    loops.install()


def _plan_operator(original: Callable[..., object], op: Any, *args: Any, **kwargs: Any) -> object:
    if cluster.has_agents:
        with FITTING.probing():
            if use := find_use(op):
                op = gated_copy(op, use)
    return original(op, *args, **kwargs)
