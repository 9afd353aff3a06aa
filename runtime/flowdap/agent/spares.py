"""The quick way through brief tasks, which would cost more to time in full than to run.

After a brief task the seat keeps its token, and its next stint is opened ahead of time, as a spare.
One task after another then passes, and leaves only a few figures in the ledger. The spare is given
out to the first task in which something happens, or that a report finds to be taking longer.
"""

from __future__ import annotations

import struct
from collections import Counter
from typing import TYPE_CHECKING

from flowdap.agent.clocks import Task, clock
from flowdap.wire.stints import BRIEF

if TYPE_CHECKING:
    from threading import RLock

    from flowdap.agent.ledger import Ledger
    from flowdap.agent.routes import Seat
    from flowdap.agent.stints import Stint
    from flowdap.agent.threads import JobThread

_BRIEF_SECONDS = 0.01
_TASKS_IN_FULL = 100
"""Of one UDF in one process, before any passes. Those that do have no counters."""
_LIFE_SECONDS = 2
"""Of a spare. Then a task is timed in full again, and may be sampled."""

_pack, _SIZE = BRIEF.pack_into, BRIEF.size


class Spares:
    """A process's. The agent's lock guards them."""

    def __init__(self, ledger: Ledger, lock: RLock) -> None:
        self._ledger, self._lock = ledger, lock
        self._by_seat: dict[Seat, Spare] = {}
        self._tasks_in_full: Counter[str] = Counter()

    def of(self, seat: Seat) -> Spare | None:
        return self._by_seat.get(seat)

    def all(self) -> list[Spare]:
        return list(self._by_seat.values())

    def is_earned(self, task: Task, only: Stint) -> bool:
        """By a task that has just been timed in full."""
        seat, udf = only.seat, only.udf
        self._tasks_in_full[seat.udf] += 1
        return (
            self._tasks_in_full[seat.udf] >= _TASKS_IN_FULL
            and _is_brief(task)
            and only.thread is task.thread
            and seat.slot is not None
            and (task.name is not None or udf.locate is None)
            and not (udf.counts_input or udf.counts_output or only.is_in_call)
        )

    def keep(self, stint: Stint, last: Task) -> None:
        seat = stint.seat
        spare = self._by_seat[seat] = Spare(stint, last, self._ledger, self._lock)
        stint.thread.spares += (spare,)
        seat.token = seat.token[0] if type(seat.token) is tuple else None

    def remove(self, spare: Spare) -> None:
        del self._by_seat[spare.seat]
        thread = spare.task.thread
        thread.spares = tuple(each for each in thread.spares if each is not spare)
        thread.streak = None

    def let_pass(self, thread: JobThread) -> bool:
        """Ends the task if it has been brief and has called one UDF. That may begin a streak."""
        task, needed = thread.task, [spare for spare in thread.spares if spare.is_needed]
        if len(needed) != 1 or task is None or task.stints or not _is_brief(task):
            return False
        (spare,) = needed
        thread.streak, spare.task = spare, task
        self._ledger.make_room_for_brief()
        has_passed = spare.lets_pass(thread)
        if len(thread.spares) > 1:
            thread.streak = None
        return has_passed


class Spare:
    __slots__ = ("_calls", "_expires", "_ledger", "_lock", "_seconds", "_stint", "seat", "task")

    def __init__(self, stint: Stint, last: Task, ledger: Ledger, lock: RLock) -> None:
        self._stint, self._ledger, self._lock = stint, ledger, lock
        self._expires = clock() + _LIFE_SECONDS
        self.seat = seat = stint.seat
        self.task = last
        """In a streak it stands for each task in turn."""
        self._calls, self._seconds = seat.begun, seat.seconds
        """The seat's, as that task ended."""

    @property
    def is_needed(self) -> bool:
        return self.seat.begun != self._calls or self.seat.is_sweeping

    @property
    def is_outlived(self) -> bool:
        """Any thread may ask. After a pause, the last task cannot stand for the next."""
        task = self.task.thread.task
        is_overtaken = not _is_brief(task) if task else self.is_needed
        return is_overtaken or self.task.away > 0 or clock() > self._expires

    @property
    def calls_passed(self) -> int:
        _, (calls, _, _), _ = self._stint.before
        return self._calls - calls

    def lets_pass(self, thread: JobThread) -> bool:
        """Ends the task, unless the streak has been broken or the ledger is full.

        This runs on cold caches, where each line adds a thousandth to a pool's task.
        """
        with self._lock:
            if thread.streak is not self:
                return False
            seat, task, ledger = self.seat, self.task, self._ledger
            try:
                _pack(
                    ledger.briefs,
                    ledger.briefs_end,
                    seat.slot,
                    seat.begun - self._calls,
                    seat.seconds - self._seconds,
                    task.start,
                    seat.returned,
                    clock(),
                )
            except struct.error:
                return False
            self._calls, self._seconds, thread.task = seat.begun, seat.seconds, None
            ledger.briefs_end += _SIZE
            if task.name:
                ledger.keys.append((ledger.briefs_end, task.name, task.key))
            return True

    def as_stint(self) -> Stint:
        """It begins where the last task that passed has ended."""
        stint, passed = self._stint, self.calls_passed
        _, (_, rows_in, rows_out), errors = stint.before
        stint.before = self._seconds, (self._calls, rows_in + passed, rows_out + passed), errors
        return stint


def _is_brief(task: Task) -> bool:
    """So far. One that has had to wait is not, and a thread is held whenever a call fails."""
    return clock() - task.start < _BRIEF_SECONDS and not task.away
