"""Which of the workers downstream gets a row."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Self, TypeVar

from flowdap import udfs
from flowdap.workflow import batches
from flowdap.workflow.batches import Batch
from flowdap.workflow.encoding import Row
from flowdap.workflow.outbox import Sender

WINDOW = 4
"""How many batches a link's receiver may have left to finish."""

T = TypeVar("T")


class Outlet(ABC):
    """The sending end of a link to one worker."""

    @property
    @abstractmethod
    def unfinished(self) -> int:
        """How many batches have no receipt yet."""

    @abstractmethod
    def post(self, batch: Batch) -> None:
        """Sends a batch for which there is room."""

    @abstractmethod
    def end(self) -> None: ...

    @classmethod
    @abstractmethod
    def take_receipts(cls, outlets: Sequence[Self], *, wait: bool) -> None:
        """Those that have come to any of these. With `wait`, at least one."""

    def send(self, batch: Batch) -> None:
        with udfs.idle():  # a full socket waits for the receiver too
            while self.unfinished >= WINDOW:
                self.take_receipts([self], wait=True)
            self.post(batch)


def sender_to(consumers: Sequence[Sequence[Outlet]], *, partitions: bool) -> Sender:
    if partitions and len(consumers[0]) > 1:
        return Partitioner(consumers[0])
    return Dealer(consumers)


def in_turn(receivers: list[T], sender_index: int) -> list[T]:
    """Or every sender's first row would go to one worker."""
    first = sender_index % len(receivers)
    return receivers[first:] + receivers[:first]


class Dealer:
    """Gives each consuming stage every batch, and its workers take turns."""

    def __init__(
        self,
        consumers: Sequence[Sequence[Outlet]],
        pack: Callable[[list[Row]], Batch] = batches.pack,
    ) -> None:
        self._pack = pack
        self._consumers = [deque(outlets) for outlets in consumers]
        self.width = max(map(len, consumers), default=1)

    def send(self, rows: list[Row]) -> int:
        if not self._consumers:
            return 0
        batch = self._pack(rows)
        for outlets in self._consumers:
            _next_with_room(outlets).send(batch)
        return batch.weight

    def close(self) -> None:
        for outlets in self._consumers:
            for outlet in outlets:
                outlet.end()


class Partitioner:
    """Gives each new key to the next worker, and all its later rows to the same one."""

    def __init__(self, outlets: Sequence[Outlet]) -> None:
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
                outlet.send(batch := batches.pack(share))
                size += batch.weight
        return size

    def close(self) -> None:
        for outlet in self._outlets:
            outlet.end()


def _next_with_room(outlets: deque[Outlet]) -> Outlet:
    """A worker that is slow, or held at a breakpoint, misses its turn and delays nobody."""
    if outlets[0].unfinished >= WINDOW:
        all_full = all(outlet.unfinished >= WINDOW for outlet in outlets)
        with udfs.idle():
            outlets[0].take_receipts(outlets, wait=all_full)
    while True:
        outlet = outlets[0]
        outlets.rotate(-1)
        if outlet.unfinished < WINDOW:
            return outlet
