"""The quick way through brief tasks, to which timing in full would add too much.

After a brief task the seat keeps its token, and its next stint is opened ahead of time, as a spare.
One task after another then passes, and leaves only a few figures in the ledger. The spare is given
out to the first task in which something happens, or that a report finds to be taking longer.
"""

from __future__ import annotations

import operator
import sys
from collections import Counter
from typing import TYPE_CHECKING

from flowdap.agent.clocks import Task, clock
from flowdap.wire.briefs import BRIEF

if TYPE_CHECKING:
    from flowdap.agent.ledger import Ledger
    from flowdap.agent.routes import Seat
    from flowdap.agent.stints import Stint
    from flowdap.agent.threads import JobThread

_BRIEF_SECONDS = 0.05
"""To time a task in full takes 0.1 ms on cold caches, which is a fifth of a percent of this."""
_TASKS_IN_FULL = 10
"""Of one UDF in one process, before any passes. Those that do have no counters."""
_LIFE_SECONDS = 2
"""Of a spare, at most. Nor does it outlast a doubling of the seat's calls."""


class Spares:
    """A process's. The agent's lock guards them."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._by_seat: dict[Seat, Spare] = {}
        self._tasks_in_full: Counter[str] = Counter()

    def of(self, seat: Seat) -> Spare | None:
        return self._by_seat.get(seat)

    def all(self) -> list[Spare]:
        return list(self._by_seat.values())

    def is_earned(self, task: Task, only: Stint) -> bool:
        """By a task that has just been timed in full."""
        seat = only.seat
        self._tasks_in_full[seat.udf] += 1
        return (
            self._tasks_in_full[seat.udf] >= _TASKS_IN_FULL
            and _is_brief(task)
            and only.thread is task.thread
            and seat.slot is not None
            and (task.name is not None or only.udf.locate is None)
            and not only.is_in_call
        )

    def keep(self, stint: Stint, last: Task) -> None:
        seat = stint.seat
        spare = self._by_seat[seat] = Spare(stint, last, self._ledger)
        stint.thread.spares += (spare,)
        seat.token = seat.token[0] if type(seat.token) is tuple else None

    def remove(self, spare: Spare) -> None:
        del self._by_seat[spare.seat]
        thread = spare.task.thread
        thread.spares = tuple(each for each in thread.spares if each is not spare)

    def let_pass(self, thread: JobThread) -> bool:
        """Ends the task if it has been brief and has called one UDF. That may begin a streak."""
        task, called = thread.task, [spare for spare in thread.spares if spare.is_called]
        if len(called) != 1 or task is None or task.stints or not _is_brief(task):
            return False
        return called[0].let_pass(task)


class Spare:
    __slots__ = (
        *("_expires", "_more_in", "_more_out", "_stint"),
        *("calls", "last_call", "ledger", "seat", "seconds", "task"),
    )

    def __init__(self, stint: Stint, last: Task, ledger: Ledger) -> None:
        self._stint, self.seat, self.ledger = stint, stint.seat, ledger
        # Round figures, so that spares that are cut short do not put the next sample off.
        self._expires = (clock() // _LIFE_SECONDS + 1) * _LIFE_SECONDS
        self.last_call = 1 << self.seat.begun.bit_length()
        self._move_past(last)

    def _move_past(self, task: Task) -> None:
        """The next task is counted from where the seat stands now."""
        self.task = task
        """In a streak it stands for each task in turn."""
        calls, rows_in, rows_out = self.seat.rows()
        self.calls, self.seconds = calls, self.seat.seconds
        self._more_in, self._more_out = rows_in - calls, rows_out - calls

    @property
    def is_called(self) -> bool:
        return self.seat.begun != self.calls or self.seat.is_sweeping

    @property
    def is_spent(self) -> bool:
        """It is time for a task to be timed in full, and to be sampled."""
        return self.seat.begun >= self.last_call or clock() > self._expires

    @property
    def is_outlived(self) -> bool:
        """Any thread may ask. After a pause, the last task cannot stand for the next."""
        task = self.task.thread.task
        is_overtaken = not _is_brief(task) if task else self.is_called
        return is_overtaken or self.task.has_stopped or self.is_spent

    def let_pass(self, task: Task) -> bool:
        seat, udf, thread, now = self.seat, self._stint.udf, task.thread, clock()
        rows, compute, away = seat.rows(), seat.seconds - self.seconds, task.away
        if self.is_spent or self._stint.is_in_call or compute > now - task.start:
            return False
        calls, rows_in, rows_out = map(operator.sub, rows, self._rows())
        times = away, compute, task.start, seat.returned, now
        brief = BRIEF.pack(rows_in - calls, rows_out - calls, calls, seat.slot, *times)
        self.ledger.add_brief(brief, task.name)
        self._move_past(task)
        # A hook would let other threads run in the middle of `Marks.end`.
        is_plain = not (udf.counts_input or udf.counts_output or sys.gettrace() or sys.getprofile())
        thread.task, thread.streak = None, self if is_plain and len(thread.spares) == 1 else None
        return True

    def end_streak(self) -> None:
        """Whoever else would read or take the spare does this first, as a streak takes no lock."""
        self.task.thread.streak = None

    def as_stint(self) -> Stint:
        """It begins where the last task that passed has ended."""
        *_, errors = self._stint.before
        self._stint.before = self.seconds, self._rows(), errors
        return self._stint

    def _rows(self) -> tuple[int, int, int]:
        return self.calls, self.calls + self._more_in, self.calls + self._more_out


def _is_brief(task: Task) -> bool:
    """So far. A thread is held whenever a call fails, which keeps errors out of brief tasks."""
    return clock() - task.start < _BRIEF_SECONDS and not task.has_stopped
