"""The fields of a row that a condition can name and compare with a literal."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

_MOST_FIELDS_SEEN = 100
_LONGEST_LITERAL = 80


def literal_fields(row: object) -> Iterator[tuple[str, str, object]]:
    """How to reach each, its name, and its value. It runs none of the user's code."""
    return (each for each in islice(_fields(row), _MOST_FIELDS_SEEN) if _is_literal(each[2]))


def _fields(row: object, path: str = "row", name: str = "") -> Iterator[tuple[str, str, object]]:
    yield path, name, row
    if path.count("[") + path.count(".") > 1:
        return
    if type(row) is dict:
        for key, value in list(islice(row.items(), _MOST_FIELDS_SEEN)):
            if _is_literal(key):
                yield from _fields(value, f"{path}[{key!r}]", str(key))
    elif issubclass(type(row), tuple):
        names: Any = vars(type(row)).get("_fields") or _attributes(row).get("__fields__") or ()
        for index, value in enumerate(islice(tuple.__iter__(row), _MOST_FIELDS_SEEN)):  # type: ignore[arg-type]
            yield from _fields(value, f"{path}[{index}]", str(names[index]) if names else "")
    else:
        for key, value in list(islice(_attributes(row).items(), _MOST_FIELDS_SEEN)):
            if str(key).isidentifier() and not key.startswith("_"):
                yield f"{path}.{key}", key, value


def _attributes(value: object) -> dict[str, object]:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _is_literal(value: object) -> bool:
    if type(value) is str:
        return len(value) <= _LONGEST_LITERAL
    if type(value) is int:
        return value.bit_length() <= _LONGEST_LITERAL
    return type(value) is float and math.isfinite(value)
