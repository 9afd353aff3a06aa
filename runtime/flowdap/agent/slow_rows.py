"""What is kept of a slow row: a preview without secrets, and a condition that picks it out."""

import math
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from flowdap.agent.calls import Call
from flowdap.replay.privacy import Censor

_MOST_FIELDS_SEEN = 100
_MOST_FIELDS_USED = 3
_LONGEST_LITERAL = 80
_IDENTIFIER = re.compile(r"(?i:(^|_)(id|key|uuid)$)|[a-z]Id$")


def describe(call: Call) -> tuple[str, str | None]:
    is_batch = call.route.udf.count_rows is not None
    row = call.row if is_batch or call.tap else call.as_row(call.as_arrived())
    censor = Censor([{"row": row}, os.environ])
    comparisons = {
        f"{path} == {value!r}": name
        for path, name, value in (() if is_batch else islice(_fields(row), _MOST_FIELDS_SEEN))
        if _is_literal(value) and censor.show(name, value) == repr(value)
    }
    identifying = [text for text, name in comparisons.items() if _IDENTIFIER.search(name)]
    condition = " and ".join((identifying or [*comparisons])[:_MOST_FIELDS_USED])
    return censor.show("row", row), condition or None


def _fields(row: object, path: str = "row", name: str = "") -> Iterator[tuple[str, str, object]]:
    """How to reach each, its name, and its value. It runs none of the user's code."""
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
