"""Sorts values into classes that Arrow treats alike, so that one rehearsal serves many rows."""

import math
from collections.abc import Hashable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from flowdap.engines.spark.contracts import structs
from flowdap.engines.spark.contracts.declared import FRACTIONS, INTEGER_BITS, Declared
from flowdap.engines.spark.contracts.flaws import is_a
from flowdap.engines.spark.contracts.losses import is_missing, is_number


class Untouchable(Exception):
    """The value holds an iterator, which a rehearsal would use up."""


def likeness(declared: Declared, value: Any) -> Hashable:
    given: Any = type(value)
    kind = declared.kind
    if kind == "string":
        return given, is_missing(value)
    if isinstance(value, Iterator):
        raise Untouchable
    if kind == "decimal" and isinstance(value, Decimal) and value.is_finite():
        return given, _magnitude(value), value.copy_abs() >= declared.overflow
    if is_number(value):
        return given, _magnitude(value)
    if isinstance(value, str):
        is_digits = kind in INTEGER_BITS and value.isascii() and value.isdigit() and len(value) < 20
        return given, _magnitude(int(value)) if is_digits else hash(value)
    if isinstance(value, date):
        return given, getattr(value, "tzinfo", None) is None
    if kind == "array":
        return given, _likeness_of_items(declared.parts[0], value)
    if kind == "map" and isinstance(value, dict):
        key, item = declared.parts
        return given, frozenset((likeness(key, k), likeness(item, v)) for k, v in value.items())
    if kind == "struct":
        fields = tuple(likeness(part, item) for _, part, item in structs.fields_of(declared, value))
        length = len(value) if isinstance(value, Sequence) else None
        return given, length, fields, structs.misnamed(declared, value)
    if isinstance(value, list | tuple):
        return given, frozenset(likeness(declared, item) for item in value)
    return (given,)


def _likeness_of_items(element: Declared, items: Any) -> Hashable:
    if is_a(items, "numpy", "ndarray") and items.ndim:
        if element.kind in FRACTIONS and items.dtype.kind == "f":  # an embedding, most likely
            return items.dtype, items.ndim, items.size > 0
        return items.dtype, frozenset(likeness(element, item) for item in items)
    if isinstance(items, Sequence | set | frozenset | dict) or is_a(items, "pandas", "Series"):
        return frozenset(likeness(element, item) for item in items)
    if hasattr(items, "__iter__"):  # it may give its items only once
        raise Untouchable
    return None


def _magnitude(number: Any) -> Hashable:
    if isinstance(number, Decimal) and number.is_finite():
        return number.adjusted(), number.as_tuple().exponent, _magnitude(float(number))
    if not isinstance(number, int) and not math.isfinite(number):
        return repr(number)
    whole = int(number)
    bits = (~whole if whole < 0 else whole).bit_length()
    return whole < 0, bits, whole == number, int(math.log10(abs(whole) or 0.1))
