"""Converts a few doubtful values to Arrow ahead of Spark, with the worker's own libraries.

What Arrow takes differs by the versions of Spark, pandas and pyarrow, so no table would stay
true. An error in finding Spark's converters is let through: it says nothing about the value.
"""

import inspect
import sys
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from flowdap.records import Record


class Casts(Record):
    """How lenient this Spark is with this kind of UDF."""

    falls_back_on: str | None
    """The pyarrow error after which Spark lets Arrow infer a type, and casts from that."""
    is_safe: bool
    takes_ints_as_decimals: bool = False


def of_value(schema: str, value: object, casts: Casts) -> list[Any] | None:
    """What the JVM would get of a row's value, in a list. None if the task would fail."""
    pyarrow, prepare = sys.modules["pyarrow"], _value_converter(schema, casts)
    return _attempt(lambda to: pyarrow.array([prepare(value)], to), arrow_type(schema), casts)


def of_series(schema: str, series: Any, casts: Casts) -> list[Any] | None:
    pyarrow, prepare = sys.modules["pyarrow"], _series_converter(schema, casts)

    def build(to: Any) -> Any:
        ready = prepare(series)
        mask = None if hasattr(ready.array, "__arrow_array__") else ready.isna()
        column = pyarrow.Array.from_pandas(ready, mask, to, safe=casts.is_safe)
        # No floats, or only NaN, make a chunked array of strings, which fits in no batch.
        return pyarrow.record_batch([column], ["_"])[0] if series.dtype == float else column

    return _attempt(build, arrow_type(schema), casts)


def can_cast(schema: str, column: Any) -> bool:
    wanted = arrow_type(schema)
    try:
        column.cast(wanted)
    except sys.modules["pyarrow"].ArrowException:
        return False
    return True


@lru_cache(maxsize=1024)
def arrow_type(schema: str, is_large: bool = False) -> Any:
    convert = sys.modules["pyspark.sql.pandas.types"].to_arrow_type
    return _call(convert, schema, timezone="UTC", prefers_large_types=is_large)


def _attempt(build: Callable[[Any], Any], wanted: Any, casts: Casts) -> list[Any] | None:
    pyarrow = sys.modules["pyarrow"]
    forgiven: Any = getattr(pyarrow, casts.falls_back_on) if casts.falls_back_on else ()
    with warnings.catch_warnings(action="ignore"):  # Spark's own conversion will give them
        try:
            try:
                column = build(wanted)
            except forgiven:
                column = build(None).cast(wanted, safe=casts.is_safe)
        except Exception:
            return None
    return list(column.to_pylist())


@lru_cache(maxsize=256)
def _value_converter(schema: str, casts: Casts) -> Any:
    create = sys.modules["pyspark.sql.conversion"].LocalDataToArrowConversion._create_converter
    return _call(create, schema, int_to_decimal_coercion_enabled=casts.takes_ints_as_decimals)


@lru_cache(maxsize=1024)
def _series_converter(schema: str, casts: Casts) -> Any:
    return _call(
        sys.modules["pyspark.sql.pandas.types"]._create_converter_from_pandas,
        schema,
        timezone="UTC",
        error_on_duplicated_field_names=False,
        int_to_decimal_coercion_enabled=casts.takes_ints_as_decimals,
    )


def _call(function: Any, schema: str, **options: object) -> Any:
    """With those of the options that this version of Spark has."""
    declared = sys.modules["pyspark.sql.types"]._parse_datatype_json_string(schema)
    known = inspect.signature(function).parameters
    return function(declared, **{name: options[name] for name in options if name in known})
