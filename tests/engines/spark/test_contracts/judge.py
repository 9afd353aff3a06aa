"""What became of a value, told from what was returned and collected. It knows no rule."""

import datetime
import math
from decimal import Decimal
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Row

FAITHFUL, NULL, MANGLED, REJECTED = "faithful", "null", "mangled", "rejected"


def fate_of_batch(sent, rows):
    if isinstance(sent, pd.DataFrame):
        sent = sent.to_dict("records")
    elif isinstance(sent, pa.Table | pa.RecordBatch | pa.Array):
        sent = sent.to_pylist()
    return _worst(fate(_as_row(each, row), row) for each, row in zip(sent, rows, strict=True))


def fate(sent, got):
    if sent is None or (pd.api.types.is_scalar(sent) and pd.isna(sent)):
        return FAITHFUL
    if got is None:
        return NULL
    if isinstance(got, Row):
        return _fate_of_struct(sent, got)
    if isinstance(got, list):
        if isinstance(sent, str | dict) or len(sent := list(sent)) != len(got):
            return MANGLED
        return _worst(map(fate, sent, got))
    if isinstance(got, dict):
        sent = {str(key): value for key, value in dict(sent).items()}
        return (
            _worst(fate(sent[key], got[key]) for key in got) if set(sent) == set(got) else MANGLED
        )
    return FAITHFUL if _means_the_same(sent, got) else MANGLED


def _as_row(record, row):
    """Columns that do not bear the declared names can only be meant by position."""
    is_unnamed = (
        isinstance(record, dict) and isinstance(row, Row) and set(row.asDict()) - set(record)
    )
    return tuple(record.values())[: len(row)] if is_unnamed else record


def _fate_of_struct(sent, got):
    if isinstance(sent, Row) and set(sent.asDict()) == set(got.asDict()):
        sent = sent.asDict()
    if isinstance(sent, tuple | list):
        if len(sent) != len(got):
            return NULL if len(sent) < len(got) else MANGLED
        return _worst(map(fate, sent, got))
    if isinstance(sent, Number):
        return fate(sent, got[0])
    named = {key.lower(): value for key, value in getattr(sent, "__dict__", sent).items()}
    if named and not named.keys() & got.asDict().keys():
        return NULL
    return _worst(fate(named.get(name), value) for name, value in got.asDict().items())


def _means_the_same(sent, got):
    if isinstance(got, str):
        if isinstance(sent, bytes | bytearray):
            return got == sent.decode()
        if isinstance(sent, datetime.date):
            return got.startswith(str(sent))
        return " at 0x" not in got and _letters(got) == _letters(str(sent))
    if isinstance(got, bytes | bytearray):
        if isinstance(sent, str | list | tuple):
            return got == (sent.encode() if isinstance(sent, str) else bytes(sent))
        return isinstance(sent, bytes | bytearray) and got == sent
    if isinstance(got, datetime.date):
        if isinstance(sent, Number):
            return False
        moment = pd.Timestamp(sent).tz_localize(None)
        return got == (moment if isinstance(got, datetime.datetime) else moment.date())
    if isinstance(got, datetime.timedelta):
        return got == sent
    if isinstance(got, bool):
        return got == bool(sent)
    if not isinstance(sent, Number | np.bool_ | str):
        return False
    if isinstance(got, int):
        return got == (int(sent) if isinstance(sent, str) else sent)
    # Rounding to the declared precision is what was asked for.
    slack = 0.005 if isinstance(got, Decimal) else 0
    return math.isclose(float(sent), float(got), rel_tol=1e-6, abs_tol=slack)


def _letters(text):
    return [each for each in text.lower() if each.isalnum()]


def _worst(fates):
    return next((each for each in fates if each != FAITHFUL), FAITHFUL)
