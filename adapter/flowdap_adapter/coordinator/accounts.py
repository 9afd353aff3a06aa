"""What one agent has told of its tasks, and what it left untold when it was lost."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import add, sub

import msgspec

from flowdap.wire.stints import Stint
from flowdap_adapter.coordinator import flights
from flowdap_adapter.coordinator.blackbox import BlackBox
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.recording.profile import Task

NO_ROWS = 0, 0, 0
"""Calls, rows in and rows out."""


@dataclass
class Spent:
    compute: float | None = None
    transfer: float | None = None
    errors: int = 0

    @classmethod
    def of(cls, parts: Iterable[Spent | Task]) -> Spent:
        total = cls()
        for each in parts:
            total.add(each)
        return total

    def add(self, other: Spent | Task) -> None:
        self.errors += other.errors
        if other.compute is not None:
            self.compute = (self.compute or 0) + other.compute
            self.transfer = (self.transfer or 0) + (other.transfer or 0)


class Account:
    def __init__(self) -> None:
        self.open: dict[int, Task] = {}
        self.by_worker: dict[int, Spent] = {}
        """Of the tasks that have ended."""
        self.last_stints: dict[int, Stint] = {}
        """By slot."""
        self._rows_ended: dict[tuple[int, int], tuple[int, ...]] = {}
        """By thread and slot."""

    def of_worker(self, worker: int) -> Spent:
        open_tasks = (each for each in self.open.values() if each.worker == worker)
        return Spent.of([self.by_worker.get(worker, Spent()), *open_tasks])

    def count_ended(self, stint: Stint, rows: Iterable[int]) -> None:
        seat = stint.thread, stint.slot
        self._rows_ended[seat] = tuple(map(add, self._rows_ended.get(seat, NO_ROWS), rows))

    def cut_short(
        self, box: BlackBox, threads: Sequence[Thread], stand_in: Callable[[int, int, str], Task]
    ) -> Iterator[Task]:
        """Tasks with the rows that only the box knows of. How long those took is not known.

        `stand_in` takes a thread, a slot and a UDF, for a task that was never reported.
        """
        counts = flights.read_counts(box, threads)
        for number, tally in ((e.key.thread, t) for e in threads for t in e.state.tallies):
            if tally.breach is None and (slot := tally.slot) in counts:
                ended = self._rows_ended.get((number, slot), NO_ROWS)
                calls, rows_in, rows_out = map(sub, tally.rows_of(counts[slot][1:-1]), ended)
                task = self._under_way(number, slot) or stand_in(number, slot, tally.udf)
                if calls > task.calls:
                    rows = {"calls": calls, "rows_in": rows_in, "rows_out": rows_out}
                    yield msgspec.structs.replace(task, **rows)

    def _under_way(self, thread: int, slot: int) -> Task | None:
        last = self.last_stints.get(slot)
        return self.open[last.id] if last and last.is_open and last.thread == thread else None
