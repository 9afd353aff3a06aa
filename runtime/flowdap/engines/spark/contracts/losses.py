"""Compares a value with what Arrow made of it. Only a plain loss counts, not a change of form."""

import math
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

from flowdap.engines.spark.contracts import structs
from flowdap.engines.spark.contracts.declared import FRACTIONS, INTEGER_BITS, Declared
from flowdap.engines.spark.contracts.flaws import (
    INFINITE,
    NULLED,
    REJECTED,
    Flaw,
    is_a,
    out_of_range,
    shape_of,
    wrong_type,
)

_ANOTHER_NUMBER = "Spark stores another number."


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not is_a(value, "numpy", "timedelta64")


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return (is_number(value) or is_a(value, "numpy", "generic")) and bool(value != value)


def rejection(declared: Declared, value: Any) -> Flaw:
    """Says as much as is plain about why the task would fail."""
    if declared.kind == "struct" and isinstance(value, tuple) and len(value) != len(declared.parts):
        return structs.wrong_length(value, REJECTED)
    if declared.kind in INTEGER_BITS and is_number(value):
        return _misfit_number(declared, value, REJECTED) or wrong_type(value, REJECTED)
    if declared.kind == "decimal" and isinstance(value, Decimal):
        return Flaw("OutOfRange", "Decimal with too many digits", REJECTED)
    return wrong_type(value, REJECTED)


def losses(declared: Declared, sent: Any, kept: Any) -> Iterator[Flaw]:
    if is_missing(sent):
        return
    if kept is None:
        yield wrong_type(sent, NULLED)
    elif declared.kind == "struct":
        if isinstance(sent, tuple) and len(sent) < len(declared.parts):
            yield structs.wrong_length(sent, "Spark turns the other fields into null.")
        yield from filter(None, [structs.misnamed(declared, sent)])
        fields = structs.fields_of(declared, sent)
        for (step, part, item), stored in zip(fields, kept.values(), strict=False):
            yield from (flaw.under(step) for flaw in losses(part, item, stored))
    elif declared.kind == "array" and isinstance(sent, str):
        yield wrong_type(sent, "Spark splits it into characters.")
    elif declared.kind == "array" and isinstance(sent, dict):
        yield wrong_type(sent, "Spark keeps only its keys.")
    elif declared.kind == "array":
        for item, stored in zip(sent, kept, strict=False):
            yield from (flaw.under("[…]") for flaw in losses(declared.parts[0], item, stored))
    elif declared.kind == "map" and isinstance(sent, dict):
        for pair, stored in zip(sent.items(), kept, strict=False):
            for step, *each in zip((".keys()", "[…]"), declared.parts, pair, stored, strict=True):
                yield from (flaw.under(step) for flaw in losses(*each))
    elif flaw := _loss_of_atom(declared, sent, kept):
        yield flaw


def _loss_of_atom(declared: Declared, sent: Any, kept: Any) -> Flaw | None:
    if declared.kind == "string" and not isinstance(sent, str):
        if isinstance(sent, bytes | bytearray) and kept == repr(sent):
            return wrong_type(sent, "Spark stores its repr, as in b'…'.")
        if kept.startswith("<") and " at 0x" in kept:
            return wrong_type(sent, "Spark stores its class and address.")
    if declared.kind == "binary" and (is_number(sent) or isinstance(sent, date)):
        return wrong_type(sent, "Spark stores bytes that do not spell it.")
    if declared.kind == "decimal" and kept.copy_abs() >= declared.overflow:
        return out_of_range(sent, REJECTED)  # an unsafe cast lets it by, but the JVM does not
    if not is_number(sent):
        return None
    if declared.kind in INTEGER_BITS and kept != sent:
        return _misfit_number(declared, sent, _ANOTHER_NUMBER)
    if declared.kind in FRACTIONS and math.isinf(kept) and math.isfinite(sent):
        return out_of_range(sent, INFINITE)
    if declared.kind == "decimal" and abs(float(kept) - float(sent)) > _slack(declared, sent):
        return out_of_range(sent, _ANOTHER_NUMBER)
    return None


def _slack(declared: Declared, sent: Any) -> float:
    return 10.0**-declared.scale + abs(float(sent)) * 1e-6


def _misfit_number(declared: Declared, value: Any, outcome: str) -> Flaw | None:
    if not math.isfinite(value) or int(value) not in declared.integers:
        return out_of_range(value, outcome)
    if value != int(value):
        dropped = outcome if outcome == REJECTED else "Spark drops the fraction."
        return Flaw("WrongType", f"{shape_of(value)} with a fraction", dropped)
    return None
