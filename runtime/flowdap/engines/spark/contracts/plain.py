"""Quick tests for the everyday values that Spark is known to keep as they are."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from sys import float_info
from types import NoneType
from typing import Any

from flowdap.engines.spark.contracts.declared import FLOAT_OVERFLOW, INTEGER_BITS, Declared, parse
from flowdap.engines.spark.contracts.structs import misnamed

Test = Callable[[Any], bool]

PICKLE, ARROW, PANDAS = "pickle", "arrow", "pandas"
"""The ways by which a Python value gets to the JVM."""

_ONE_DIGIT = 2**30 - 1
"""CPython compares such ints twice as fast as larger ones."""

_TYPES: dict[str, tuple[type, ...]] = {
    "boolean": (bool,),
    "double": (float,),
    "string": (str,),
    "binary": (bytes, bytearray),
    "date": (date,),
    "timestamp": (datetime,),
    "interval": (timedelta,),
}


def source_for(declared: Declared, way: str, prints: bool) -> str | None:
    """Where builtins are enough. `prints`: Spark turns any number into its digits."""
    if declared.kind in INTEGER_BITS:
        span = declared.integers
        test = f"value >= {span.start} and value < {span.stop}"
        if span.stop > _ONE_DIGIT:
            test = f"value < {_ONE_DIGIT} and value > -{_ONE_DIGIT} or {test}"
        test = f"type(value) is int and ({test})"
    elif declared.kind in ("float", "double"):
        test = "type(value) is float"
        if way != PICKLE:
            test += " or isinstance(value, float)"
        if declared.kind == "float":
            test = f"({test}) and not {FLOAT_OVERFLOW} <= abs(value) <= {float_info.max}"
        if way != PICKLE:
            test += f" or type(value) is int and abs(value) < {2**24}"
    elif declared.kind == "string" and prints:
        test = "type(value) is str or type(value) in (int, float, bool)"
    elif declared.kind in ("boolean", "string", "binary"):
        test = " or ".join(f"type(value) is {each.__name__}" for each in _TYPES[declared.kind])
    else:
        return None
    return f"{test} or value is None" if declared.nullable else test


@lru_cache(maxsize=256)
def checker_for(schema: str, way: str, prints: bool) -> Test:
    return _checker(parse(schema), way, prints)


def _checker(declared: Declared, way: str, prints: bool) -> Test:
    if source := source_for(declared, way, prints):
        compiled: Test = eval(f"lambda value: {source}", {})
        return compiled
    test = _checker_of_present(declared, way)
    return (lambda value: value is None or test(value)) if declared.nullable else test


def _checker_of_present(declared: Declared, way: str) -> Test:
    match declared.kind:
        case "array":
            are_fine = _checker_of_many(declared.parts[0], way)
            return lambda value: type(value) is list and are_fine(value)
        case "map":
            keys, items = (_checker_of_many(part, way) for part in declared.parts)
            return lambda value: type(value) is dict and keys(value) and items(value.values())
        case "struct":
            return _checker_of_struct(declared, way)
        case "decimal":
            return _checker_of_decimal(declared, rounds=way != PANDAS)
        case "timestamp_ntz":
            return lambda value: type(value) is datetime and value.tzinfo is None
        case "other":
            return lambda value: True
    types = _TYPES[declared.kind]
    return lambda value: type(value) in types


def _checker_of_many(declared: Declared, way: str) -> Test:
    test = _checker(declared, way, prints=way != PANDAS)
    if declared.kind not in _TYPES:
        return lambda items: all(map(test, items))
    # This runs no Python per item, which counts for a long vector.
    types = {*_TYPES[declared.kind], *[NoneType] * declared.nullable}
    return lambda items: types.issuperset(map(type, items)) or all(map(test, items))


def _checker_of_struct(declared: Declared, way: str) -> Test:
    tests = [_checker(part, way, prints=way != PANDAS) for part in declared.parts]
    names = frozenset(declared.names)

    def is_plain(value: Any) -> bool:
        if type(value) is dict:
            items, is_usual = map(value.get, declared.names), value.keys() >= names
        elif isinstance(value, tuple) and len(value) == len(tests):
            items, is_usual = value, type(value) is tuple  # type: ignore[assignment]
        else:
            return False
        for test, item in zip(tests, items, strict=True):
            if not test(item):
                return False
        return is_usual or misnamed(declared, value) is None

    return is_plain


def _checker_of_decimal(declared: Declared, rounds: bool) -> Test:
    largest = Decimal((0, (9,) * declared.precision, -declared.scale))

    def is_plain(value: Any) -> bool:
        if type(value) is not Decimal or not value.is_finite() or value.copy_abs() > largest:
            return False
        return rounds or int(value.as_tuple().exponent) >= -declared.scale

    return is_plain
