"""One seat's part in a task, and what it adds up to.

This runs once a task, on cold caches. There a first `map`, `sum` or `max` costs as much as twenty
lines of plain arithmetic, which is why the sums are spelled out.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowdap.agent.clocks import Task, clock
from flowdap.wire.blackbox import BEGUN, ENDED
from flowdap.wire.briefs import MAX_NAME_CHARACTERS
from flowdap.wire.stints import ENCODING, FIGURES, Counters
from flowdap.wording import abridged

if TYPE_CHECKING:
    from flowdap.agent.routes import Seat
    from flowdap.agent.threads import JobThread
    from flowdap.udfs import Udf

Totals = tuple[float, tuple[int, int, int], int]
"""A seat's seconds, its `rows()` and its errors."""
NOTHING: Totals = 0, (0, 0, 0), 0
_UNKNOWN: Counters = 0, 0, 0, 0


class Stint:
    """Outside any task, it lasts until the seat falls idle."""

    __slots__ = (
        *("_compute", "_first_call", "_is_late", "_label"),
        *("before", "id", "seat", "task", "thread", "told", "udf"),
    )

    def __init__(self, id: int, thread: JobThread, seat: Seat, udf: Udf, before: Totals) -> None:
        self.id, self.thread, self.seat, self.udf, self.before = id, thread, seat, udf, before
        self.task: Task | None = None
        self.told: Totals | None = None
        self._compute = 0.0

    def begin(self, task: Task | None, *, is_late: bool = False) -> None:
        """A call is about to, on this thread. If it `is_late`, calls have, and on any thread."""
        self.task, self._is_late, self._label = task, is_late, self.seat.udf
        if task and task.name:
            self._label += abridged(task.name(), MAX_NAME_CHARACTERS)
        elif (locate := self.udf.locate) and not is_late:
            self._label += ", ".join(f"{name} {value}" for name, value in locate().items())
        self._first_call = clock()
        if task:
            task.stints += (self,)
            task.thread.streak = None

    @property
    def is_in_call(self) -> bool:
        return self.seat.calls[BEGUN] > self.seat.calls[ENDED]

    @property
    def has_moved(self) -> bool:
        return self.told != self._totals()

    def take_stock(self, now: float, is_open: bool) -> float:
        """Returns the seconds in the user's code."""
        self.told = self._totals()
        seconds = self.told[0] - self.before[0] + (self._seconds_in_flight(now) if is_open else 0)
        self._compute = seconds if seconds > 0 else 0
        return self._compute

    def pack(
        self, epoch: float, now: float, transfer: float, is_open: bool, counters: Counters | None
    ) -> bytes:
        """As of the last `take_stock`."""
        assert self.told
        seat, task = self.seat, self.task
        _, (calls, rows_in, rows_out), errors = self.told
        _, (calls_before, in_before, out_before), errors_before = self.before
        cpu, faults, preempted, peak = counters or _UNKNOWN
        last_return = seat.returned if seat.is_timed and not self.is_in_call else now
        first_call = self._first_call
        if self._is_late:  # as if the calls had followed each other with no gap
            first_call = max(min(first_call, last_return - self._compute), self._earliest)
        label = self._label.encode(*ENCODING)
        figures = FIGURES.pack(
            self.id,
            self.thread.number,
            -1 if seat.slot is None else seat.slot,
            epoch,
            task.start if task else first_call,
            first_call,
            last_return,
            now if task else last_return,
            self._compute,
            transfer,
            calls - calls_before,
            rows_in - in_before,
            rows_out - out_before,
            errors - errors_before,
            seat.is_timed,
            is_open,
            counters is not None,
            cpu,
            faults,
            preempted,
            peak,
            len(seat.udf),
            len(label),
        )
        return figures + label

    @property
    def _earliest(self) -> float:
        return self.task.start if self.task else 0

    def _totals(self) -> Totals:
        return self.seat.seconds, self.seat.rows(), self.seat.errors

    def _seconds_in_flight(self, now: float) -> float:
        """Those that the seat has yet to add up."""
        seat, thread = self.seat, self.thread
        # A held thread may have yet to begin its call, but a sweep has earlier rows.
        if not self.is_in_call or (thread.held_at and not seat.is_sweeping):
            return 0
        since = max(seat.returned, self._earliest)
        return max(0, now - since - (thread.held.read() - seat.held_before))
