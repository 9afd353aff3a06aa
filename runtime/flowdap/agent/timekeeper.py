"""Divides what each seat has counted among the engine's tasks, and tells the coordinator."""

from __future__ import annotations

import itertools
import resource
import time
from operator import sub
from typing import TYPE_CHECKING

from flowdap.agent.calls import Call
from flowdap.agent.clocks import Task, clock
from flowdap.agent.routes import Seat
from flowdap.agent.threads import JobThread
from flowdap.udfs import Udf
from flowdap.wire import messages
from flowdap.wire.blackbox import BEGUN, ENDED, StintFields

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.footprints.tracker import Tracker

SLOW_SECONDS = 0.001
"""A quicker row is never among the slowest."""
_CLEARLY_SLOWER = 1.1
"""Or a UDF that slows down bit by bit would have every row looked at."""

_USAGE_OF = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)

_Figures = tuple[float, ...]
"""Seconds, calls, rows in, rows out, errors."""
_NOTHING: _Figures = 0, 0, 0, 0, 0


class Stint:
    """One seat's part in a task. Outside any task, it lasts until the seat falls idle."""

    def __init__(self, id: int, thread: JobThread, seat: Seat, udf: Udf, task: Task | None) -> None:
        self.id, self.thread, self.seat, self.task = id, thread, seat, task
        self.location = dict(udf.locate()) if udf.locate else {}
        self.first_call = clock()
        self.told: _Figures | None = None

    @property
    def is_in_call(self) -> bool:
        return self.seat.calls[BEGUN] > self.seat.calls[ENDED]

    def seconds_in_flight(self, now: float) -> float:
        """Those that the seat has yet to add up."""
        seat, thread = self.seat, self.thread
        # A held thread may have yet to begin its call, but a sweep has earlier rows.
        if not self.is_in_call or (thread.held_at and not seat.is_sweeping):
            return 0
        return max(0, now - seat.returned - (thread.held.read() - seat.held_before))


class Timekeeper:
    """The agent's lock guards it."""

    def __init__(self, agent: Agent, settings: messages.SetTiming) -> None:
        self._agent = agent
        self._kinds = settings.kinds
        self._ids = itertools.count(settings.first_id)
        self._epoch = time.time() - clock()
        self._open: dict[Seat, Stint] = {}
        self._accounted: dict[Seat, _Figures] = {}
        self._slowest: dict[Seat, list[float]] = {}
        self._ended: list[StintFields] = []
        self._serial = 1
        self.tracker: Tracker | None = None
        if settings.is_recording:
            from flowdap.agent.footprints import tracker

            self.tracker = tracker.Tracker(agent, self, next(self._ids))

    def times(self, udf: Udf) -> bool:
        return self._kinds is None or udf.kind.lower() in self._kinds

    def stint_of(self, seat: Seat | None) -> Stint | None:
        return self._open.get(seat) if seat else None

    def wants_sample(self, seat: Seat) -> bool:
        return self.tracker is not None and self.tracker.wants_sample(seat)

    def admit(self, thread: JobThread, seat: Seat, udf: Udf) -> None:
        """A call is about to begin, the first in its task or since the thread was held."""
        if seat not in self._open:
            task = thread.task or self._only_task(udf)
            stint = self._open[seat] = Stint(next(self._ids), thread, seat, udf, task)
            if self.tracker:
                self.tracker.open(stint)
            if task:
                task.stints.append(stint)
                task.usage = task.usage or (_usage() if task is thread.task else ())
        seat.held, seat.held_before = thread.held, thread.held.total
        seat.slow, seat.returned = self._threshold(seat), clock()

    def end(self, task: Task) -> None:
        """On the task's own thread."""
        counters = []
        if task.usage:
            *used, peak = _usage()
            counters = [*map(sub, used, task.usage), peak]
        self._ended += (ended := self._describe(task.stints, counters))
        for stint in task.stints:
            self._close(stint)
        # The engine may kill the process next. To send each task would cost as much again.
        if not self._agent.testament.keep_stints(self._serial, ended):
            self._send_ended()

    def announce(self, stint: Stint) -> None:
        """It has touched something, and its process may not live to the next report."""
        self._ended += self._describe(stint.task.stints if stint.task else [stint], None)
        self._send_ended()

    def _send_ended(self) -> None:
        if self._ended:
            ended, self._ended = [messages.Stint(*each) for each in self._ended], []
            self._serial += 1
            self._agent.send(messages.Stints(ended, self._serial - 1))

    def send_news(self, *, is_last: bool) -> None:
        """Tasks that are under way too, if they have got on."""
        if self.tracker:
            self.tracker.catch_up()
        groups = {stint.task or stint: stint for stint in self._open.values()}
        for each in groups.values():
            stints = each.task.stints if each.task else [each]
            has_moved = any(stint.told != self._figures(stint.seat) for stint in stints)
            is_running = any(e.is_in_call and not e.thread.held_at for e in stints)
            if (has_moved and (each.task or not is_last)) or is_running:
                self._ended += self._describe(stints, None)
            elif not (each.task or each.is_in_call):
                each.seat.token = None  # first, or a call that begins now would have no stint
                if not each.is_in_call:
                    self._ended += self._describe(stints, [])
                    self._close(each)
        self._send_ended()

    def forget(self, thread: JobThread) -> None:
        """It has ended."""
        for seat in thread.seats:
            if stint := self._open.get(seat):
                if stint.task:
                    stint.task.stints.remove(stint)
                self._ended += self._describe([stint], [])
                self._close(stint)
            self._accounted.pop(seat, None)
            self._slowest.pop(seat, None)
        self._send_ended()

    def note_slow(self, call: Call, seconds: float) -> None:
        from flowdap.agent import slow_rows

        if (stint := self.stint_of(call.seat)) and seconds > self._threshold(stint.seat):
            slowest = [*self._slowest.get(stint.seat, ()), seconds]
            self._slowest[stint.seat] = sorted(slowest)[-messages.SLOWEST_KEPT :]
            row = messages.SlowRow(
                stint.seat.udf, stint.thread.number, stint.id, seconds, *slow_rows.describe(call)
            )
            self._agent.send(row)
        if call.seat:
            call.seat.slow = self._threshold(call.seat)

    def _threshold(self, seat: Seat) -> float:
        slowest = self._slowest.get(seat, [])
        is_full = len(slowest) == messages.SLOWEST_KEPT
        return slowest[0] * _CLEARLY_SLOWER if is_full else SLOW_SECONDS

    def _only_task(self, udf: Udf) -> Task | None:
        """The engine may have begun it on another thread."""
        tasks = [e.task for e in self._agent.threads if e.task] if udf.roams and udf.locate else []
        return tasks[0] if len(tasks) == 1 else None

    def _close(self, stint: Stint) -> None:
        assert stint.told
        seat = stint.seat
        self._accounted[seat], seat.token = stint.told, seat.token and (seat.token,)
        del self._open[seat]
        if self.tracker:
            self.tracker.close(stint)

    def _figures(self, seat: Seat) -> _Figures:
        return seat.seconds, *seat.rows(), seat.errors

    def _describe(self, stints: list[Stint], counters: list[float] | None) -> list[StintFields]:
        """The stints of one task. With no counters, it goes on."""
        now, shares = clock(), []
        for each in stints:
            each.told = self._figures(each.seat)
            seconds, *counts = map(sub, each.told, self._accounted.get(each.seat, _NOTHING))
            if counters is None:
                seconds += each.seconds_in_flight(now)
            shares.append((max(0, seconds), counts))
        task = stints[0].task if stints else None
        rest = now - task.start - task.away - sum(own for own, _ in shares) if task else 0
        described: list[StintFields] = []
        epoch = self._epoch
        for each, (seconds, counts) in zip(stints, shares, strict=True):
            is_timed = each.seat.is_timed
            last = each.seat.returned if is_timed and not each.is_in_call else now
            start, end = (task.start, now) if task else (each.first_call, last)
            described.append(
                (
                    each.id,
                    each.seat.udf,
                    each.thread.number,
                    [epoch + start, epoch + each.first_call, epoch + last, epoch + end],
                    seconds if is_timed else None,
                    max(0, rest) / len(stints) if is_timed else None,
                    counts,
                    each.location,
                    counters,
                )
            )
        return described


def _usage() -> tuple[float, ...]:
    """As `messages.COUNTERS` names them."""
    used = resource.getrusage(_USAGE_OF)
    faults = used.ru_minflt + used.ru_majflt
    return used.ru_utime + used.ru_stime, faults, used.ru_nivcsw, used.ru_maxrss / 1024
