"""Rows as bytes, and copies of rows that their maker can no longer change."""

import pickle
from typing import Any

from flowdap.workflow.errors import WorkflowError, headline

Row = Any

_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
_all_scalar = _SCALARS.issuperset


def encode(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        raise WorkflowError(
            f"a row that it produced cannot be pickled: {headline(error)}"
        ) from None


def decode(payload: bytes | bytearray) -> list[Row]:
    try:
        rows: list[Row] = pickle.loads(payload)
    except Exception as error:
        raise WorkflowError(f"a row sent to it cannot be unpickled: {headline(error)}") from None
    return rows


def snapshot(row: Row) -> object:
    """Something that will unpickle as `row` is now. Flat rows are spared a pickle of their own."""
    kind = type(row)
    if kind in _SCALARS:
        return row
    if kind is dict:
        if _all_scalar(map(type, row.values())):
            return row.copy()
    elif (kind is tuple or kind is list) and _all_scalar(map(type, row)):
        return row[:]
    return _Pickled(encode(row))


class _Pickled:
    __slots__ = ("_payload",)

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return pickle.loads, (self._payload,)
