"""Which of the workers downstream gets a row."""

from collections import deque
from collections.abc import Hashable

from flowdap.workflow.encoding import Row, encode
from flowdap.workflow.processes.links import WINDOW, Outlet, readable


class Dealer:
    """Gives each consuming stage every batch, and its workers take turns."""

    def __init__(self, consumers: list[list[Outlet]]) -> None:
        self._consumers = [deque(outlets) for outlets in consumers]
        self.width = max(map(len, consumers), default=1)

    def send(self, rows: list[Row]) -> int:
        if not self._consumers:
            return 0
        payload = encode(rows)
        for outlets in self._consumers:
            _next_with_room(outlets).send(payload)
        return len(payload)

    def close(self) -> None:
        for outlets in self._consumers:
            for outlet in outlets:
                outlet.end()


class Partitioner:
    """Gives each new key to the next worker, and all its later rows to the same one."""

    def __init__(self, outlets: list[Outlet]) -> None:
        self._outlets = outlets
        self._owners: dict[Hashable, int] = {}
        self.width = len(outlets)

    def send(self, rows: list[Row]) -> int:
        owners, width = self._owners, self.width
        shares: list[list[Row]] = [[] for _ in self._outlets]
        for row in rows:
            shares[owners.setdefault(row[0], len(owners) % width)].append(row)
        size = 0
        for outlet, share in zip(self._outlets, shares, strict=True):
            if share:
                outlet.send(payload := encode(share))
                size += len(payload)
        return size

    def close(self) -> None:
        for outlet in self._outlets:
            outlet.end()


def _next_with_room(outlets: deque[Outlet]) -> Outlet:
    """A worker that is slow, or held at a breakpoint, misses its turn and delays nobody."""
    if outlets[0].unfinished >= WINDOW:
        all_full = all(outlet.unfinished >= WINDOW for outlet in outlets)
        for outlet in readable(outlets, wait=all_full):
            outlet.await_receipts()
    while True:
        outlet = outlets[0]
        outlets.rotate(-1)
        if outlet.unfinished < WINDOW:
            return outlet
