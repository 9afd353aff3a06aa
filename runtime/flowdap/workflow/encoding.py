"""Rows as bytes, and copies of rows that their maker can no longer change."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from flowdap.workflow.errors import WorkflowError, headline

Row = Any

_PROTOCOL = pickle.HIGHEST_PROTOCOL
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
_all_scalar = _SCALARS.issuperset


def encode(rows: list[Row]) -> bytes:
    is_pickled = type(rows[0]) is _Pickled and len(set(map(type, rows))) == 1
    try:
        return pickle.dumps(_AllPickled(rows) if is_pickled else rows, _PROTOCOL)
    except Exception as error:
        raise _unpicklable(error) from None


def decode(payload: bytes) -> list[Row]:
    try:
        rows: list[Row] = pickle.loads(payload)
    except Exception as error:
        raise WorkflowError(f"a row sent to it cannot be unpickled: {headline(error)}") from None
    return rows


def snapshots(rows: Iterable[Row]) -> Iterator[object]:
    """For each row, something that will unpickle as the row was when it was drawn."""
    rows = iter(rows)
    for row in rows:  # flat rows are spared a pickle of their own
        if (kind := type(row)) is dict:
            for field in row.values():  # quicker than any call that would do the same
                if type(field) not in _SCALARS:
                    break
            else:
                yield row.copy()
                continue
            break
        if kind in _SCALARS:
            yield row
        elif (kind is tuple or kind is list) and _all_scalar(map(type, row)):
            yield row[:]
        else:
            break
    else:
        return
    for each in chain([row], rows):  # the rest are unlikely to be flat
        try:
            payload = pickle.dumps(each, _PROTOCOL)
        except Exception as error:
            raise _unpicklable(error) from None
        yield _Pickled(payload)


def _unpicklable(error: Exception) -> WorkflowError:
    return WorkflowError(f"a row that it produced cannot be pickled: {headline(error)}")


class _Pickled(bytes):
    __slots__ = ()

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return pickle.loads, (self[:],)


class _AllPickled:
    """A batch of `_Pickled`, which is written and read with no Python code for each."""

    def __init__(self, rows: list[_Pickled]) -> None:
        self._rows = rows

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _load_each, (list(map(bytes.__bytes__, self._rows)),)


def _load_each(payloads: list[bytes]) -> list[Row]:
    return list(map(pickle.loads, payloads))
