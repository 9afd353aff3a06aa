"""Values that reach the JVM by pickle, where whatever is not of the declared class is null."""

import array
import copyreg
import math
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from flowdap.engines.spark.contracts import structs
from flowdap.engines.spark.contracts.declared import (
    FLOAT_OVERFLOW,
    FRACTIONS,
    INTEGER_BITS,
    TIMESTAMPS,
    Declared,
)
from flowdap.engines.spark.contracts.flaws import (
    INFINITE,
    NULLED,
    REJECTED,
    WRAPPED,
    Flaw,
    is_a,
    out_of_range,
    wrong_type,
)

_JAVAS_TEXT = "Spark stores Java's description of the object, not its text."

_PRINTABLE = (type(None), str, int, float, bool, Decimal)
_COLLECTIONS = (list, tuple, set, frozenset)
_KNOWN_TO_JAVA = (
    *_PRINTABLE,
    bytes,
    bytearray,
    complex,
    array.array,
    date,
    datetime,
    time,
    timedelta,
)

# What PySpark reads from a value to turn it into a number, before any pickling.
_READS = {
    "date": ("toordinal",),
    "interval": ("days", "seconds", "microseconds"),
    **dict.fromkeys(TIMESTAMPS, ("timetuple", "microsecond")),
}


def flaws_of(declared: Declared, value: Any) -> Iterator[Flaw]:
    if value is None or declared.kind == "other":
        return
    if declared.kind in _READS:
        if not all(hasattr(value, name) for name in _READS[declared.kind]):
            yield wrong_type(value, REJECTED)
    elif declared.kind == "struct":
        yield from _flaws_of_struct(declared, value)
    elif declared.kind == "array":
        yield from _flaws_of_array(declared, value)
    elif declared.kind == "map":
        yield from _flaws_of_map(declared, value)
    elif flaw := _flaw_of_atom(declared, value):
        yield flaw


def flaws_of_table_row(declared: Declared, row: Any) -> Iterator[Flaw]:
    """A table function's row must have the length of its schema, even as a dict."""
    if isinstance(row, tuple | list | dict) and len(row) != len(declared.parts):
        yield structs.wrong_length(row, REJECTED)
    else:
        yield from flaws_of(declared, row)


def _flaw_of_atom(declared: Declared, value: Any) -> Flaw | None:
    kind, given = declared.kind, type(value)
    if kind == "string":
        if _prints_well(value):
            return None
        return wrong_type(value, REJECTED if _is_unreadable(value) else _JAVAS_TEXT)
    if kind in INTEGER_BITS and given is int:
        if value in declared.integers:
            return None
        return out_of_range(value, WRAPPED if -(2**63) <= value < 2**63 else NULLED)
    if kind in FRACTIONS and given is float:
        overflows = kind == "float" and FLOAT_OVERFLOW <= abs(value) < math.inf
        return out_of_range(value, INFINITE) if overflows else None
    if kind == "decimal" and given is Decimal and value.is_finite():
        return out_of_range(value, REJECTED) if value.copy_abs() >= declared.overflow else None
    if (kind, given) == ("boolean", bool) or (
        kind == "binary" and given in (bytes, bytearray, str)
    ):
        return None
    return _misfit(value)


def _flaws_of_array(declared: Declared, value: Any) -> Iterator[Flaw]:
    (element,) = declared.parts
    if _is_rebuilt(element):
        if isinstance(value, Iterator):  # to look is to use it up
            return
        if is_a(value, "numpy", "ndarray") and value.size > 1:
            yield wrong_type(value, REJECTED)
        elif not isinstance(value, Iterable):
            yield wrong_type(value, REJECTED if value else NULLED)
        if not isinstance(value, (*_COLLECTIONS, str, dict)):
            return
    elif type(value) in (bytes, bytearray) and element.kind in INTEGER_BITS:
        return  # Java's bytes are signed, and whoever does this knows it
    elif type(value) not in (list, tuple, bytes, bytearray, array.array):
        yield from filter(None, [_misfit(value)])
        return
    yield from _flaws_of_each(element, value, "[…]")


def _flaws_of_map(declared: Declared, value: Any) -> Iterator[Flaw]:
    key, item = declared.parts
    if type(value) is dict or (isinstance(value, dict) and value and _is_rebuilt(declared)):
        for flaw in _flaws_of_each(key, value, ".keys()"):
            yield (
                flaw.replace(outcome="Spark fails the task, or stores a null key.")
                if (flaw.outcome == NULLED)
                else flaw
            )
        yield from _flaws_of_each(item, value.values(), "[…]")
    elif _is_rebuilt(declared):
        if not hasattr(value, "items") and (is_a(value, "numpy", "ndarray") or value):
            yield wrong_type(value, REJECTED)
    elif type(value) in (*_KNOWN_TO_JAVA, *_COLLECTIONS) or _is_unreadable(value):
        yield from filter(None, [_misfit(value)])
    else:
        yield wrong_type(value, "Spark adds an entry that names its class.")


def _flaws_of_struct(declared: Declared, value: Any) -> Iterator[Flaw]:
    if isinstance(value, tuple | list):
        surplus = len(value) - len(declared.parts)
        if surplus > 0 and any(map(_is_rebuilt, declared.parts)):
            yield structs.wrong_length(value, "Spark drops the items beyond its fields.")
        elif surplus:
            yield structs.wrong_length(value, REJECTED)
    elif not isinstance(value, dict) and not hasattr(value, "__dict__"):
        yield wrong_type(value, REJECTED)
        return
    if flaw := structs.misnamed(declared, value):
        yield flaw
    for step, part, item in structs.fields_of(declared, value):
        yield from (flaw.under(step) for flaw in flaws_of(part, item))


def _flaws_of_each(declared: Declared, items: Iterable[object], step: str) -> Iterator[Flaw]:
    return (flaw.under(step) for item in items for flaw in flaws_of(declared, item))


def _misfit(value: Any) -> Flaw | None:
    """Of a value that is not of the declared class. NaN stands for a missing value anyway."""
    is_nan = value.is_qnan() if type(value) is Decimal else type(value) is float and value != value
    if is_nan or is_a(value, "pandas._libs.missing", "NAType"):
        return None
    return wrong_type(value, REJECTED if _is_unreadable(value) else NULLED)


def _is_rebuilt(declared: Declared) -> bool:
    """Whether PySpark converts such values in Python first, and so copies what holds them."""
    is_converted = declared.kind in (*_READS, "struct", "other")
    return is_converted or any(map(_is_rebuilt, declared.parts))


def _prints_well(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_prints_well, value)) and all(map(_prints_well, value.values()))
    if type(value) in (list, set, frozenset):
        return all(map(_prints_well, value))
    return type(value) in _PRINTABLE and not _is_unreadable(value)


def _is_unreadable(value: Any) -> bool:
    """Java makes a map of any other class's object, if pickle builds it with no arguments."""
    given = type(value)
    if given in _KNOWN_TO_JAVA:
        return given is Decimal and value.is_infinite()
    if given in _COLLECTIONS:
        return any(map(_is_unreadable, value))
    if given is dict:
        return any(map(_is_unreadable, value.items()))
    if given.__module__ == "__main__" or "<locals>" in given.__qualname__:
        return True  # the class itself is in the pickle
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:
        return True
    if isinstance(recipe, str):
        return False
    build, arguments = recipe[:2]
    return len(arguments) > (build is vars(copyreg)["__newobj__"])
