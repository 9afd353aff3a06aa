"""Whether a pandas Series survives its cast to Arrow. Only its telling values are rehearsed."""

import sys
from typing import Any

from flowdap.engines.spark.contracts import plain, rehearsal
from flowdap.engines.spark.contracts.declared import (
    FLOAT_OVERFLOW,
    FRACTIONS,
    INTEGER_BITS,
    TIMESTAMPS,
    Declared,
)
from flowdap.engines.spark.contracts.flaws import REJECTED, Flaw, gravest
from flowdap.engines.spark.contracts.likeness import Untouchable, likeness
from flowdap.engines.spark.contracts.losses import is_missing, losses, rejection
from flowdap.engines.spark.contracts.rehearsal import Casts

_SAMPLE = 16
_KINDS_OF_DTYPE = {"b": ("boolean",), "f": ("double",), "M": TIMESTAMPS, "m": ("interval",)}


def needs_no_look(declared: Declared, dtype: Any) -> bool:
    if declared.kind in INTEGER_BITS:
        return (
            dtype.kind == "i" and 8 * getattr(dtype, "itemsize", 9) <= INTEGER_BITS[declared.kind]
        )
    if declared.kind == "string":
        return isinstance(dtype, sys.modules["pandas"].StringDtype)
    return declared.kind in _KINDS_OF_DTYPE.get(dtype.kind, ()) or not declared.is_known


def flaw_of(declared: Declared, series: Any, casts: Casts) -> Flaw | None:
    if needs_no_look(declared, series.dtype):
        return None
    if isinstance(series.dtype, sys.modules["pandas"].CategoricalDtype):
        return None  # Spark's own cast of these differs with their missing values
    if (positions := _doubtful_positions(declared, series)) is None:
        return None
    sample = series.iloc[positions]
    values = sample.tolist()
    try:
        for value in values:
            likeness(declared, value)
    except Untouchable:
        return None
    kept = rehearsal.of_series(declared.schema, sample, casts)
    if kept is not None:
        pairs = zip(values, kept, strict=True)
        return gravest(flaw for pair in pairs for flaw in losses(declared, *pair))
    for position, value in enumerate(values):
        alone = sample.iloc[position : position + 1]
        if not is_missing(value) and rehearsal.of_series(declared.schema, alone, casts) is None:
            return rejection(declared, value)
    return Flaw("WrongType", f"values of dtype {series.dtype}", REJECTED)


def _doubtful_positions(declared: Declared, series: Any) -> list[int] | None:
    """None if all is well. An empty Series has no positions, but may yet have the wrong dtype."""
    numpy = sys.modules["numpy"]
    is_numeric = isinstance(series.dtype, numpy.dtype) and series.dtype.kind in "iuf"
    if is_numeric and declared.kind in (*INTEGER_BITS, *FRACTIONS):
        return _doubtful_numbers(declared, series.to_numpy()) or None
    spread = list(range(0, len(series), len(series) // _SAMPLE + 1))
    if series.dtype != object:
        return spread
    values = series.to_numpy()
    one_of_each_type = dict(zip(map(type, values), range(len(values)), strict=True))
    positions = sorted({*spread, *one_of_each_type.values()})
    is_plain = plain.checker_for(declared.schema, plain.PANDAS, False)
    return None if all(map(is_plain, values[positions])) else positions


def _doubtful_numbers(declared: Declared, values: Any) -> list[int]:
    numpy = sys.modules["numpy"]
    with numpy.errstate(all="ignore"):
        if declared.kind in INTEGER_BITS:
            span = declared.integers
            doubts = [values < span.start, values >= span.stop]
            if values.dtype.kind == "f":
                doubts.append(abs(values - numpy.trunc(values)) > 0)
        elif values.dtype.kind == "f":
            doubts = [(abs(values) >= FLOAT_OVERFLOW) & numpy.isfinite(values)]
        else:  # a safe cast refuses integers that might not be exact
            doubts = [abs(values) > (2**24 if declared.kind == "float" else 2**53)]
    return sorted({int(doubt.argmax()) for doubt in doubts if doubt.any()})
