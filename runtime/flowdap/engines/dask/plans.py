"""The job's graph, from Dask's expressions and layers. Its cost does not grow with partitions."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from flowdap import udfs
from flowdap.engines.dask.stand_ins import StandIn
from flowdap.engines.fitting import Fitting
from flowdap.wire.messages import Operator

_MAX_OPERATORS = 200
"""Of Dask's own in one plan. Past this, only UDFs are linked."""
_MAX_DEPTH = 5
_MAX_PARTS = 8
_MAX_REMEMBERED = 256
_MAX_PERSISTED = 10_000

_reported: set[tuple[Operator, ...]] = set()
_submitted: dict[str, str] = {}
"""The UDFs' names, by the prefix of their futures' keys."""
_persisted: dict[Hashable, list[str]] = {}
"""By a collection's name, the last UDFs before it, which its own graph has lost."""


class _Layer(NamedTuple):
    graph: Any
    name: Hashable


class _Task(NamedTuple):
    """Of a layer into which Dask has poured a whole graph, as it does for a list of delayeds."""

    tasks: dict[Hashable, Any]
    name: Hashable


class _Earlier(NamedTuple):
    """A UDF of an earlier plan."""

    name: str


class _Node(NamedTuple):
    label: str
    udfs: Sequence[str]
    inputs: Sequence[Any]


def hook(fitting: Fitting) -> None:
    collect = partial(_collect, fitting)
    fitting.around("dask.base", "collections_to_expr", collect, takes="collections")
    for module, kind in ("bag.core", "Bag"), ("dataframe.dask_expr._collection", "FrameBase"):
        fitting.around(f"dask.{module}", f"{kind}.__dask_postpersist__", partial(_persist, fitting))


def report_submitted(function: StandIn, arguments: Iterable[object]) -> None:
    future, prefix_of = sys.modules["distributed"].Future, sys.modules["dask.utils"].key_split
    _submitted[prefix_of(function.__name__)] = function.udf.name
    lists = (each if isinstance(each, list | tuple) else [each] for each in arguments)
    futures = (each for items in lists for each in items[:_MAX_PARTS] if isinstance(each, future))
    sources = [
        Operator(_submitted.get(prefix, prefix), (), prefix in _submitted)
        for prefix in dict.fromkeys(prefix_of(each.key) for each in futures)
    ]
    if sources:
        _report([*sources, Operator(function.udf.name, tuple(range(len(sources))), True)])


def _collect(
    fitting: Fitting, original: Callable[..., object], *args: Any, **kwargs: Any
) -> object:
    expression = original(*args, **kwargs)
    with fitting.probing():
        operators = _Plan().follow(expression)
        if any(each.is_udf for each in operators):
            _report(operators)
    return expression


def _persist(fitting: Fitting, original: Callable[..., Any], collection: Any) -> object:
    rebuild, extras = original(collection)

    def remembering(*args: Any, **kwargs: Any) -> object:
        rebuilt = rebuild(*args, **kwargs)
        with fitting.probing():
            is_bag = not hasattr(type(collection), "expr")
            root = _Layer(collection.dask, collection.name) if is_bag else collection.expr
            if len(_persisted) >= _MAX_PERSISTED:
                _persisted.pop(next(iter(_persisted)), None)
            name = rebuilt.name if is_bag else rebuilt.expr._name
            _persisted[name] = _last_udfs(_Plan().follow(root))
        return rebuilt

    return remembering, extras


def _last_udfs(operators: Sequence[Operator]) -> list[str]:
    nearest: list[set[str]] = []
    for each in operators:
        inherited = (nearest[index] for index in each.inputs)
        nearest.append({each.label} if each.is_udf else set().union(*inherited))
    return sorted(nearest[-1]) if nearest else []


def _report(operators: Sequence[Operator]) -> None:
    if (plan := tuple(operators)) not in _reported:
        if len(_reported) >= _MAX_REMEMBERED:
            _reported.clear()
        _reported.add(plan)
        udfs.report_plan(operators)


class _Plan:
    """Like steps on like inputs are one, so a thousand delayed calls make one operator."""

    def __init__(self) -> None:
        self._positions: dict[tuple[str, tuple[int, ...], bool], int] = {}
        self._first_of_udf: dict[str, int] = {}

    def follow(self, root: object) -> list[Operator]:
        outputs: dict[Hashable, tuple[int, ...]] = {}
        pending: list[tuple[Any, _Node | None]] = [(root, None)]
        while pending:  # a chain of delayed calls can be too long for recursion
            source, node = pending.pop()
            if node is not None:
                inputs = {n for each in node.inputs for n in outputs[_identity(each)]}
                outputs[_identity(source)] = self._add(node, tuple(sorted(inputs)))
            elif _identity(source) not in outputs:
                outputs[_identity(source)] = ()
                node = _READERS.get(type(source), _of_expression)(source)
                pending.append((source, node))
                pending.extend((each, None) for each in node.inputs)
        return [Operator(*each) for each in self._positions]

    def _add(self, node: _Node, inputs: tuple[int, ...]) -> tuple[int, ...]:
        for name in node.udfs:
            position = self._positions.setdefault((name, inputs, True), len(self._positions))
            inputs = (self._first_of_udf.setdefault(name, position),)
        if node.udfs or not node.label:
            return inputs
        key = node.label, inputs, False
        if len(self._positions) < _MAX_OPERATORS:
            self._positions.setdefault(key, len(self._positions))
        return (self._positions[key],) if key in self._positions else inputs


def _identity(source: Any) -> Hashable:
    return source.name if type(source) in _READERS else id(source)


def _of_expression(expression: Any) -> _Node:
    kind = type(expression).__name__
    if kind == "HLGExpr":
        return _Node("", (), _layers(expression.dsk))
    if kind == "_DelayedExpr":
        return _Node("", (), _layers(expression.obj.dask))
    if kind == "Fused":  # `persist` optimizes first
        return _Node("", (), expression.exprs[:1])
    if kind == "FromGraph" and expression._name in _persisted:
        return _of_persisted(expression._name)
    names = [each.udf.name for each in expression.operands if isinstance(each, StandIn)]
    return _Node("" if kind.startswith("_") else kind, names, expression.dependencies())


def _of_persisted(name: Hashable) -> _Node:
    return _Node("persist", (), [*map(_Earlier, _persisted.get(name, ()))])


def _layers(graph: Any) -> list[_Layer]:
    return [_Layer(graph, name) for name in getattr(graph, "layers", ())]


def _of_layer(source: _Layer) -> _Node:
    graph, name = source
    layer = graph.layers[name]
    needs = sorted((each for each in graph.dependencies[name] if each in graph.layers), key=str)
    if not needs and _persisted.get(name):
        return _of_persisted(name)
    tasks = getattr(layer, "mapping", None)
    if type(tasks) is not dict or not tasks:
        samples = [getattr(layer, "task", None)]
    elif not needs and hasattr(tasks.get(name), "dependencies"):
        return _of_task(_Task(tasks, name))
    else:  # a reduction's layer begins with the step for each partition, and ends with the last
        samples = [next(iter(tasks.values())), next(reversed(tasks.values()))][: len(tasks)]
    return _node(name, samples, [_Layer(graph, each) for each in needs])


def _of_task(source: _Task) -> _Node:
    tasks, key = source
    needs = sorted(getattr(tasks[key], "dependencies", ()), key=str)
    return _node(key, [tasks[key]], [_Task(tasks, each) for each in needs if each in tasks])


def _node(name: Hashable, samples: Sequence[object], inputs: Sequence[object]) -> _Node:
    names = dict.fromkeys(each.udf.name for each in _stand_ins(samples, _MAX_DEPTH))
    return _Node(sys.modules["dask.utils"].key_split(name), list(names), inputs)


def _stand_ins(parts: Iterable[Any], depth: int) -> Iterator[StandIn]:
    for part in islice(parts, _MAX_PARTS if depth else 0):
        kind = type(part)
        if issubclass(kind, StandIn):
            yield part
        elif kind is tuple:
            yield from _stand_ins(part, depth - 1)
        elif kind.__name__ in ("Task", "partial", "curry"):
            keywords = part.kwargs if kind.__name__ == "Task" else part.keywords
            inner = chain([part.func], part.args, (keywords or {}).values())
            yield from _stand_ins(inner, depth - 1)


_READERS: dict[type, Callable[[Any], _Node]] = {
    _Layer: _of_layer,
    _Task: _of_task,
    _Earlier: lambda each: _Node("", [each.name], ()),
}
