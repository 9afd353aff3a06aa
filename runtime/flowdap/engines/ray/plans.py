"""Ray Data's plans as steps of the job's graph, joined up where a dataset was materialized."""

import json
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from flowdap import udfs
from flowdap.engines.ray import cluster
from flowdap.engines.ray.internals import FITTING
from flowdap.engines.ray.operators import find_use
from flowdap.wire.messages import ColumnUse, Operator

_STORED = "InputData"

_origins: dict[int, str] = {}
"""By the id of a list of stored blocks."""


class _Latest(threading.local):
    steps: list[Operator] | None = None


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
            _latest.steps = _steps_of(logical_plan.dag)
            udfs.report_plan(_latest.steps)
            udfs.report_columns(lambda: _added_columns(logical_plan.dag))
    return original(planner, logical_plan)


def _store(original: Callable[..., Any], dataset: Any, /, *args: Any, **kwargs: Any) -> object:
    _latest.steps = None
    stored = original(dataset, *args, **kwargs)
    if cluster.has_agents:
        with FITTING.probing():
            # If Ray has its blocks already, it plans nothing.
            steps = _latest.steps or _steps_of(dataset._logical_plan.dag)
            origin = _origin_of(steps)
            if len(steps) > 1 or steps[0].label != _STORED:
                udfs.report_plan([*steps, _stored_step(origin, [len(steps) - 1])])
            for each in stored if isinstance(stored, list) else [stored]:
                _remember(each._logical_plan.dag, origin)
    return stored


def _remember(source: Any, origin: str) -> None:
    _origins[id(source.input_data)] = origin
    weakref.finalize(source, _origins.pop, id(source.input_data), None)


def _origin_of(steps: Iterable[Operator]) -> str:
    """The labels that led here. As a set they stop growing in a loop, and so does the graph."""
    labels = (json.loads(each.key) if each.is_stored else [each.label] for each in steps)
    return json.dumps(sorted(set().union(*labels)))


def _steps_of(last: Any) -> list[Operator]:
    steps: list[Operator] = []
    positions: dict[int, int] = {}
    for operator in last.post_order_iter():
        if id(operator) not in positions:
            positions[id(operator)] = len(steps)
            steps.append(_step(operator, [positions[id(e)] for e in operator.input_dependencies]))
    return steps


def _step(operator: Any, inputs: list[int]) -> Operator:
    if operator.name == _STORED and (origin := _origins.get(id(operator.input_data))):
        return _stored_step(origin, inputs)
    use = find_use(operator)
    return Operator(use.udf.name if use else operator.name, inputs, bool(use))


def _stored_step(origin: str, inputs: list[int]) -> Operator:
    return Operator(_STORED, inputs, key=origin, is_stored=True)


def _added_columns(last: Any) -> dict[str, list[ColumnUse]]:
    columns: defaultdict[str, list[ColumnUse]] = defaultdict(list)
    for use in filter(None, map(find_use, last.post_order_iter())):
        if type(use.column) is str:
            columns[use.udf.name].append((use.column, "added", ()))
    return columns
