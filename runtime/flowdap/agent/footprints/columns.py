"""The columns of a row or a batch, and those that a UDF's code spells out.

It runs none of the user's code: only types that it knows exactly are looked into.
"""

import dis
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from types import CodeType
from typing import Any, NamedTuple

from flowdap.agent.calls import Call
from flowdap.probes.kinds import INERT
from flowdap.wire.messages import Deed

_MOST_COLUMNS = 200
_MOST_ROWS = 20
_LONGEST_NAME = 200


class Glance(NamedTuple):
    columns: dict[str, list[object]]
    """The first values of each. They never leave the process."""
    length: int | None = 1
    """None for a row out of a list, whose match in the output is unknown."""


class Spelling(NamedTuple):
    lines: dict[str, list[int]]
    """Strings and attributes, and where they are."""
    stored: frozenset[str]
    """As in `row["name"] = value`."""


def glance_at_input(call: Call) -> Glance | None:
    rows = [call.tap.last] if call.tap else call.args[call.route.udf.accumulates :]
    return next(filter(None, map(glance_at, rows)), None)


def glance_at(value: Any) -> Glance | None:
    kind = type(value)
    if kind is list and value and type(value[0]) is not list:
        first = glance_at(value[0])
        return first and Glance(first.columns, None)
    if kind is dict:
        items = list(islice(value.items(), _MOST_COLUMNS))
        lengths = (len(each) for _, each in items if _is_array(each))
        return _glance(((name, _first_of(each)) for name, each in items), next(lengths, 1))
    match kind.__module__.partition(".")[0], kind.__name__:
        case "pandas", "DataFrame":
            head = value.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
            columns = head.to_numpy(object).T.tolist()
            return _glance(zip(head.columns, columns, strict=True), len(value))
        case "pyarrow", "Table" | "RecordBatch":
            head = value.slice(0, _MOST_ROWS)
            columns = (_first_of_arrow(each) for each in head.columns)
            return _glance(zip(value.column_names, columns, strict=True), len(value))
        case "pyspark", "Row":
            names = vars(value).get("__fields__", ())
        case _ if issubclass(kind, tuple):
            names = vars(kind).get("_fields", ())
        case _:
            return None
    return _glance(zip(names, ([each] for each in tuple.__iter__(value)), strict=False), 1)


def compare(before: Glance | None, after: Glance | None, code: Spelling) -> Iterator[Deed]:
    """What one call did. What the code only does to other rows counts too, if it can be seen."""
    had = before.columns if before else {}
    yield from (("column", name, "read") for name in had if name in code.lines)
    if after is None:
        return
    is_aligned = before and before.length and before.length == after.length
    for name, values in after.columns.items():
        if name not in had:
            yield "column", name, "added"
        elif name in code.stored or (
            (is_aligned or name in code.lines) and _differ(had[name], values)
        ):
            yield "column", name, "wrote"
    yield from (("column", name, "added") for name in code.stored - after.columns.keys())
    yield from (("column", name, "removed") for name in had.keys() - after.columns.keys())


@lru_cache(maxsize=256)
def spelling_of(code: CodeType | None) -> Spelling:
    lines: dict[str, list[int]] = {}
    stored = set()
    codes = [code] if code else []
    for each in codes:
        codes += (inner for inner in each.co_consts if isinstance(inner, CodeType))
        for step, following in pairwise(dis.get_instructions(each)):
            line = step.positions and step.positions.lineno  # a probe has none
            if not line or step.opname not in ("LOAD_CONST", "LOAD_ATTR"):
                continue
            names = step.argval if type(step.argval) is tuple else [step.argval]
            for name in (name for name in names if type(name) is str):
                if following.opname == "STORE_SUBSCR":
                    stored.add(name)
                else:
                    lines.setdefault(name, []).append(line)
    return Spelling(lines, frozenset(stored))


def _glance(columns: Iterable[tuple[object, list[object]]], length: int) -> Glance | None:
    named = {
        name: [each if INERT[type(each)] else type(each) for each in values]
        for name, values in islice(columns, _MOST_COLUMNS)
        if type(name) is str and len(name) <= _LONGEST_NAME
    }
    return Glance(named, length) if named else None


def _is_array(value: Any) -> bool:
    return (type(value).__module__, type(value).__name__) == ("numpy", "ndarray") and value.ndim


def _first_of(value: Any) -> list[object]:
    return list(value[:_MOST_ROWS].tolist()) if _is_array(value) and value.ndim == 1 else [value]


def _first_of_arrow(column: Any) -> list[object]:
    """A nested value may be huge, and an extension type may be the user's."""
    is_plain = column.type.num_fields == 0 and not hasattr(column.type, "extension_name")
    return list(column.to_pylist()) if is_plain else []


def _differ(before: list[object], after: list[object]) -> bool:
    """NaN is no change."""
    pairs = zip(before, after, strict=False)
    return any(type(a) is not type(b) or (a is not b and a != b and a == a) for a, b in pairs)
