"""Ray Data's plans as steps of the job's graph, joined up where a dataset was materialized."""

import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from flowdap import udfs
from flowdap.engines.ray import cluster
from flowdap.engines.ray.internals import FITTING
from flowdap.engines.ray.operators import find_use
from flowdap.wire.messages import ColumnUse, Operator

_STORED = "InputData"

_origins: dict[int, frozenset[str]] = {}
"""By the id of a list of stored blocks, the labels of the steps that led to them. A set stops
growing when a job materializes in a loop, and so does the graph."""


class _Latest(threading.local):
    plan: Any = None


_latest = _Latest()


def install() -> None:
    FITTING.around(
        "ray.data._internal.planner.planner", "Planner.plan", _plan, takes="self logical_plan"
    )
    for name in "materialize", "split", "split_at_indices":
        FITTING.around("ray.data.dataset", f"Dataset.{name}", _store, takes="self")


def _plan(original: Callable[..., object], planner: Any, logical_plan: Any) -> object:
    if cluster.has_agents:
        with FITTING.probing():
            _latest.plan = _steps_of(logical_plan.dag), _origin_of(logical_plan.dag)
            udfs.report_plan(_latest.plan[0])
            udfs.report_columns(lambda: _added_columns(logical_plan.dag))
    return original(planner, logical_plan)


def _store(original: Callable[..., Any], dataset: Any, /, *args: Any, **kwargs: Any) -> object:
    _latest.plan = None
    stored = original(dataset, *args, **kwargs)
    if cluster.has_agents:
        with FITTING.probing():
            dag = dataset._logical_plan.dag  # if Ray has its blocks already, it plans nothing
            steps, origin = _latest.plan or (_steps_of(dag), _origin_of(dag))
            if len(steps) > 1 or steps[0].label != _STORED:
                udfs.report_plan([*steps, _stored_step(origin, [len(steps) - 1])])
            for each in stored if isinstance(stored, list) else [stored]:
                _remember(each._logical_plan.dag, origin)
    return stored


def _remember(source: Any, origin: frozenset[str]) -> None:
    _origins[id(source.input_data)] = origin
    weakref.finalize(source, _origins.pop, id(source.input_data), None)


def _known_origin(operator: Any) -> frozenset[str] | None:
    return _origins.get(id(operator.input_data)) if operator.name == _STORED else None


def _origin_of(last: Any) -> frozenset[str]:
    each_step = (_known_origin(e) or {_step(e, []).label} for e in last.post_order_iter())
    return frozenset().union(*each_step)


def _steps_of(last: Any) -> list[Operator]:
    steps: list[Operator] = []
    positions: dict[int, int] = {}
    for operator in last.post_order_iter():
        if id(operator) not in positions:
            positions[id(operator)] = len(steps)
            steps.append(_step(operator, [positions[id(e)] for e in operator.input_dependencies]))
    return steps


def _step(operator: Any, inputs: list[int]) -> Operator:
    if origin := _known_origin(operator):
        return _stored_step(origin, inputs)
    use = find_use(operator)
    return Operator(use.udf.name if use else operator.name, inputs, bool(use))


def _stored_step(origin: frozenset[str], inputs: list[int]) -> Operator:
    return Operator(_STORED, inputs, key=repr(sorted(origin)), is_stored=True)


def _added_columns(last: Any) -> dict[str, list[ColumnUse]]:
    columns: defaultdict[str, list[ColumnUse]] = defaultdict(list)
    for use in filter(None, map(find_use, last.post_order_iter())):
        if type(use.column) is str:
            columns[use.udf.name].append((use.column, "added", ()))
    return columns
