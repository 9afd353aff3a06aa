"""Traces each argument of a classic DataFrame's UDFs back to the UDFs that had a part in it.

It reads the analyzed plan, as the optimizer folds columns into the calls that use them. Each look
is a round trip to the JVM, so it follows only the columns that it is after.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from flowdap.engines.spark import jvm
from flowdap.engines.spark.columns import Links, Source, column, union

_MOST_LOOKS = 1000
"""At steps, expressions and columns together."""
_MOST_DEPTH = 100
_PLANS_KEPT = 16

_known: dict[int, Links] = {}


def read(plan: Any) -> Links:
    key = plan.hashCode()  # `semanticHash` ignores names
    if (links := _known.get(key)) is None:
        if len(_known) >= _PLANS_KEPT:
            _known.clear()
        links = _known[key] = _Reading(plan).links
    return links


class _Step:
    """Asks the JVM each thing once."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.sources: dict[int, Source] = {}
        """By position in its output."""

    @cached_property
    def label(self) -> str:
        return str(self.node.nodeName())

    @cached_property
    def inputs(self) -> list[_Step]:
        return [*map(_Step, jvm.items(self.node.children()))]

    @cached_property
    def output(self) -> Any:
        return jvm.catalyst("expressions.package$AttributeSeq")(self.node.output())

    @cached_property
    def may_call_python(self) -> bool:
        return jvm.may_call_python(self.node)

    @property
    def takes_batches(self) -> bool:
        return jvm.is_python_step(self.label)


class _Reading:
    def __init__(self, plan: Any) -> None:
        self.links = Links()
        self._looks_left = _MOST_LOOKS
        self._named_queries: dict[int, _Step] = {}
        pending = [_Step(plan)]
        while pending and self._may_look(0):
            if (step := pending.pop()).may_call_python:
                self._add_calls(step)
                pending += step.inputs

    def _may_look(self, depth: int) -> bool:
        self._looks_left -= 1
        return self._looks_left >= 0 and depth < _MOST_DEPTH

    def _add_calls(self, step: _Step) -> None:
        if step.label == "WithCTE":
            self._named_queries |= {each.node.id(): each for each in step.inputs[:-1]}
        elif step.takes_batches:
            for each in filter(self._may_lead_to_udfs, step.inputs):
                positions = range(each.node.output().size())
                self.links.hand_over(self._column_at(each, at, 0) for at in positions)
        else:
            for expression in self._with_python(step.node.expressions()):
                self._sources_of(expression, step, 0)

    def _with_python(self, expressions: Any) -> Iterator[Any]:
        """It halves the list, so as not to ask each of a wide table's."""
        if self._may_look(0) and jvm.any_may_call_python(expressions):
            if (size := expressions.size()) == 1:
                yield expressions.head()
            else:
                yield from self._with_python(expressions.take(size // 2))
                yield from self._with_python(expressions.drop(size // 2))

    def _sources_of(self, expression: Any, step: _Step, depth: int) -> list[Source]:
        if not jvm.may_call_python(expression):
            attributes = self._some(expression.references().toSeq(), depth)
            return [found for each in attributes for found in self._find(each, step, depth + 1)]
        parts = self._some(expression.children(), depth)
        inner = [found for part in parts for found in self._sources_of(part, step, depth + 1)]
        udf = jvm.udf_called_by(expression)
        return [self.links.call(udf, inner)] if udf else inner

    def _some(self, sequence: Any, depth: int) -> Iterator[Any]:
        return (sequence.apply(at) for at in range(sequence.size()) if self._may_look(depth))

    def _find(self, attribute: Any, step: _Step, depth: int) -> list[Source]:
        """Among the step's inputs."""
        if place := _place_among(step.inputs, attribute.exprId()):
            return [self._column_at(*place, depth)]
        return []

    def _column_at(self, step: _Step, position: int, depth: int) -> Source:
        if position not in step.sources and self._may_look(depth):
            step.sources[position] = self._trace(step, position, depth + 1)
        return step.sources.get(position, Source("", {}))

    def _trace(self, step: _Step, position: int, depth: int) -> Source:
        attribute = step.node.output().apply(position)
        name, identity = attribute.name(), attribute.exprId()
        while self._may_lead_to_udfs(step) and self._may_look(depth):
            if step.takes_batches:
                return Source(name, {}, is_from_batch=True)
            if step.label == "Union":
                return union([self._column_at(each, position, depth) for each in step.inputs])
            if step.label == "CTERelationRef" and step.node.cteId() in self._named_queries:
                return self._column_at(self._named_queries[step.node.cteId()], position, depth)
            if not (place := _place_among(step.inputs, identity)):
                parts = _definitions(step, position)
                return column(name, [e for p in parts for e in self._sources_of(p, step, depth)])
            step, position = place
        return Source(name, {})

    def _may_lead_to_udfs(self, step: _Step) -> bool:
        return bool(self._named_queries) or step.may_call_python


def _place_among(steps: list[_Step], identity: Any) -> tuple[_Step, int] | None:
    places = ((each, each.output.indexOf(identity)) for each in reversed(steps))
    return next((each for each in places if each[1] >= 0), None)


def _definitions(step: _Step, position: int) -> list[Any]:
    """The expressions that give a step's new column."""
    match step.label:
        case "Project":
            return [step.node.projectList().apply(position)]
        case "Aggregate":
            return [step.node.aggregateExpressions().apply(position)]
        case "Window":
            passed_on = step.node.child().output().size()
            return [step.node.windowExpressions().apply(position - passed_on)]
        case "Generate":
            return [step.node.generator()]
        case "Expand":
            return [each.apply(position) for each in jvm.items(step.node.projections())]
    return []
