"""Reads the plan that a Connect client is about to send. The server is asked nothing."""

import re
from collections.abc import Iterator
from typing import Any

from flowdap.engines.spark.columns import Columns, Source
from flowdap.wire.messages import Operator

_PYTHON_CALLS = ("PythonUDF", "PythonUDTF")
_CALL = re.compile(r"\b(\w+)\s*\(")
_MOST_DEPTH = 200

_names: dict[int, str] = {}
"""By the hash of the pickled function."""
_registered: dict[str, str] = {}
"""By the name that SQL knows it by."""


def note_name(command: bytes, name: str) -> None:
    _names[hash(command)] = name


def read(plan: Any) -> list[Operator]:
    """Nothing, unless it has a UDF."""
    for registration in plan.command.register_function, plan.command.register_table_function:
        for part in _parts(registration):
            if part.DESCRIPTOR.name in _PYTHON_CALLS and (name := _names.get(hash(part.command))):
                _registered[registration.function_name.lower()] = name
    reading = _Reading()
    if _names:
        reading.add_relations(plan, 0)
    return reading.steps if any(step.is_udf for step in reading.steps) else []


class _Reading:
    """Each method returns the positions of the steps that give its subject's rows."""

    def __init__(self) -> None:
        self.steps: list[Operator] = []

    def add_relations(self, message: Any, depth: int) -> list[int]:
        found = []
        for part in _parts(message) if depth < _MOST_DEPTH else ():
            inputs = self.add_relations(part, depth + 1)
            if part.DESCRIPTOR.name == "Relation":
                label = part.WhichOneof("rel_type") or "relation"
                calls = self._add_calls(part, inputs, depth)
                inputs = self._add(Operator(label, calls or inputs))
            found += inputs
        return found

    def _add_calls(self, message: Any, inputs: list[int], depth: int) -> list[int]:
        inner, name = [], None
        for part in _parts(message) if depth < _MOST_DEPTH else ():
            if part.DESCRIPTOR.name in _PYTHON_CALLS:
                name = _names.get(hash(part.command))
            elif part.DESCRIPTOR.name != "Relation":
                inner += self._add_calls(part, inputs, depth + 1)
        names = [name] if name else _called_in_sql(message)
        calls = (Operator(each, inner or inputs, is_udf=True) for each in names)
        return [position for call in calls for position in self._add(call)] or inner

    def _add(self, step: Operator) -> list[int]:
        self.steps.append(step)
        return [len(self.steps) - 1]


class ColumnReading:
    def __init__(self, plan: Any) -> None:
        self.columns = Columns()
        self._add_relations(plan, 0)

    def _add_relations(self, message: Any, depth: int) -> None:
        for part in _parts(message) if depth < _MOST_DEPTH else ():
            self._add_relations(part, depth + 1)
            if part.DESCRIPTOR.name == "Relation":
                named: list[tuple[str, list[Source]]] = []
                self._sources_of(part, named, depth)
                self.columns.assign(named)

    def _sources_of(
        self, message: Any, named: list[tuple[str, list[Source]]], depth: int
    ) -> list[Source]:
        """The columns that it gives names to are added to `named`."""
        inner, udf = [], None
        for part in _parts(message) if depth < _MOST_DEPTH else ():
            if part.DESCRIPTOR.name in _PYTHON_CALLS:
                udf = _names.get(hash(part.command))
            elif part.DESCRIPTOR.name != "Relation":
                inner += self._sources_of(part, named, depth + 1)
        match message.DESCRIPTOR.name:
            case "UnresolvedAttribute":
                return self.columns.column_typed_as(message.unparsed_identifier)
            case "UnresolvedFunction":
                udf = _registered.get(message.function_name.lower())
            case "Alias":
                named += ((name, inner) for name in message.name)
            case "Rename":
                named.append((message.new_col_name, self.columns.column_typed_as(message.col_name)))
        return self.columns.call(udf, inner) if udf else inner


def _called_in_sql(message: Any) -> list[str]:
    """Only the server parses SQL, so this goes by the look of a call."""
    match message.DESCRIPTOR.name:
        case "UnresolvedFunction":
            words = [message.function_name]
        case "ExpressionString":
            words = _CALL.findall(message.expression)
        case "SQL":
            words = _CALL.findall(message.query)
        case _:
            return []
    return [_registered[word] for word in map(str.lower, words) if word in _registered]


def _parts(message: Any) -> Iterator[Any]:
    for field, value in message.ListFields():
        if field.message_type is not None and not field.message_type.GetOptions().map_entry:
            yield from [value] if hasattr(value, "ListFields") else value
