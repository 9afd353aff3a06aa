"""Leaves the debugger each batch as it arrived, so that a dead worker's row can be found in it."""

import io
import pickle
from collections import deque
from collections.abc import Iterable, Iterator

from flowdap import udfs
from flowdap.luggage import bare
from flowdap.workflow.encoding import Row
from flowdap.workflow.operators import MapBatches, Operator, Reduce, UserFunction, functions_of

_FINDER = f"{__name__}:find"
_ROW_BY_ROW = udfs.Label(_FINDER)

_known: dict[str, tuple[UserFunction, Operator]] = {}
"""In a debugged driver, by UDF. A death may be looked into after its run has ended."""


class Trail:
    """One worker's."""

    def __init__(self, operator: Operator) -> None:
        self._size = operator.size if isinstance(operator, MapBatches) else None
        self._has_udf = bool(functions_of(operator))
        self._payloads: deque[tuple[bytes, int]] = deque()
        self._rows = self._spent = 0
        """In those payloads: all the rows, and those that earlier calls have had."""

    def arrived(self, payload: bytes, rows: int) -> None:
        if udfs.debugger is None or not self._has_udf:
            return
        if self._size is None:
            udfs.keep_batch(_ROW_BY_ROW, payload)
            return
        self._payloads.append((payload, rows))
        self._rows += rows
        if calls := (self._rows - self._spent) // self._size:
            self._keep_waiting()
            self._spent += calls * self._size
            while self._payloads and self._payloads[0][1] <= self._spent:
                _, gone = self._payloads.popleft()
                self._rows -= gone
                self._spent -= gone

    def ended(self) -> None:
        if self._payloads:
            self._keep_waiting()

    def _keep_waiting(self) -> None:
        payloads = b"".join(payload for payload, _ in self._payloads)
        udfs.keep_batch(udfs.Label(_FINDER, hints=(self._spent,)), payloads)


def remember(operators: Iterable[Operator]) -> None:
    if udfs.debugger is not None:
        _known.update({f.name: (f, each) for each in operators for f in functions_of(each)})


def find(payload: bytes, udf: str, index: int, spent: int = 0) -> udfs.Found:
    f, operator = _known[udf]
    rows = list(map(bare, _rows_in(payload)))[spent:]
    if isinstance(operator, Reduce):
        _, _, row = rows[index]
        return udfs.Found(
            f.function, (bare(row),), {}, lacks="the running total died with the worker"
        )
    if isinstance(operator, MapBatches):
        row = rows[index * operator.size :][: operator.size]
    else:
        row = rows[index]
    return udfs.Found(f.function, (row,), {}, f.udf.iterates)


def _rows_in(payloads: bytes) -> Iterator[Row]:
    stream = io.BytesIO(payloads)
    while stream.tell() < len(payloads):
        yield from pickle.load(stream)
