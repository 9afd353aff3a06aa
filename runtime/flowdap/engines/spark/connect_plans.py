"""Reads the plan that a Connect client is about to send. The server is asked nothing."""

import re
from collections.abc import Iterator
from typing import Any

from flowdap.wire.messages import Operator

_PYTHON_CALLS = ("PythonUDF", "PythonUDTF")
_CALL = re.compile(r"\b(\w+)\s*\(")
MOST_DEPTH = 200

_names: dict[int, str] = {}
"""By the hash of the pickled function."""
_registered: dict[str, str] = {}
"""By the name that SQL knows it by."""


def note_name(command: bytes, name: str) -> None:
    _names[hash(command)] = name


def read(plan: Any) -> list[Operator]:
    """Nothing, unless it has a UDF."""
    for registration in plan.command.register_function, plan.command.register_table_function:
        for part in parts_of(registration):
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
        for part in parts_of(message) if depth < MOST_DEPTH else ():
            inputs = self.add_relations(part, depth + 1)
            if part.DESCRIPTOR.name == "Relation":
                label = part.WhichOneof("rel_type") or "relation"
                calls = self._add_calls(part, inputs, depth)
                inputs = self._add(Operator(label, calls or inputs))
            found += inputs
        return found

    def _add_calls(self, message: Any, inputs: list[int], depth: int) -> list[int]:
        inner = []
        for part in parts_of(message) if depth < MOST_DEPTH else ():
            if part.DESCRIPTOR.name not in ("Relation", *_PYTHON_CALLS):
                inner += self._add_calls(part, inputs, depth + 1)
        names = [name] if (name := udf_called_by(message)) else _called_in_sql(message)
        calls = (Operator(each, inner or inputs, is_udf=True) for each in names)
        return [position for call in calls for position in self._add(call)] or inner

    def _add(self, step: Operator) -> list[int]:
        self.steps.append(step)
        return [len(self.steps) - 1]


def udf_called_by(message: Any) -> str | None:
    match message.DESCRIPTOR.name:
        case "CommonInlineUserDefinedFunction":
            return _names.get(hash(message.python_udf.command))
        case "CommonInlineUserDefinedTableFunction":
            return _names.get(hash(message.python_udtf.command))
        case "UnresolvedFunction":
            return _registered.get(message.function_name.lower())
    return None


def _called_in_sql(message: Any) -> list[str]:
    """Only the server parses SQL, so this goes by the look of a call."""
    match message.DESCRIPTOR.name:
        case "ExpressionString":
            words = _CALL.findall(message.expression)
        case "SQL":
            words = _CALL.findall(message.query)
        case _:
            return []
    return [_registered[word] for word in map(str.lower, words) if word in _registered]


def parts_of(message: Any) -> Iterator[Any]:
    for field, value in message.ListFields():
        if field.message_type is not None and not field.message_type.GetOptions().map_entry:
            yield from [value] if hasattr(value, "ListFields") else value
