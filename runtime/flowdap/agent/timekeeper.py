"""Divides what each seat has counted among the engine's tasks, and tells the coordinator."""

from __future__ import annotations

import itertools
import resource
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowdap.agent.calls import Call
from flowdap.agent.clocks import Task, clock
from flowdap.agent.routes import Seat
from flowdap.agent.slowest import Slowest
from flowdap.agent.stints import NOTHING, Stint, Totals
from flowdap.agent.threads import JobThread
from flowdap.udfs import Udf
from flowdap.wire import messages
from flowdap.wire.stints import Counters

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.footprints.tracker import Tracker

_USAGE_OF = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)


class Timekeeper:
    """The agent's lock guards it."""

    def __init__(self, agent: Agent, settings: messages.SetTiming) -> None:
        self._agent = agent
        self._kinds = settings.kinds
        self._ids = itertools.count(settings.first_id)
        self._epoch = time.time() - clock()
        self._open: dict[Seat, Stint] = {}
        self._accounted: dict[Seat, Totals] = {}
        self._slowest: dict[str, Slowest] = defaultdict(Slowest)
        self._unsent = b""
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
            before = self._accounted.get(seat, NOTHING)
            stint = self._open[seat] = Stint(next(self._ids), thread, seat, udf, task, before)
            if self.tracker:
                self.tracker.open(stint)
            if task:
                task.stints += (stint,)
                if task.usage is None and task is thread.task:
                    task.usage = resource.getrusage(_USAGE_OF)
        seat.held, seat.held_before = thread.held, thread.held.total
        seat.slow, seat.returned = self._slowest[seat.udf].threshold, clock()

    def end(self, task: Task) -> None:
        """On the task's own thread."""
        self._describe(task.stints, counters=_counted_since(task.usage) if task.usage else None)
        for stint in task.stints:
            self._close(stint)
        task.stints = ()  # or the cycle would be left to the garbage collector
        # The engine may kill the process next. To send each task would cost as much again.
        if not self._agent.testament.keep_stints(self._serial, self._unsent):
            self._send()

    def announce(self, stint: Stint) -> None:
        """It has touched something, and its process may not live to the next report."""
        self._describe(stint.task.stints if stint.task else [stint], is_open=True)
        self._send()

    def send_news(self, *, is_last: bool) -> None:
        """Tasks that are under way too, if they have got on."""
        if self.tracker:
            self.tracker.catch_up()
        groups = {stint.task or stint: stint for stint in self._open.values()}
        for each in groups.values():
            stints = each.task.stints if each.task else [each]
            has_moved = any(stint.has_moved for stint in stints)
            is_running = any(e.is_in_call and not e.thread.held_at for e in stints)
            if (has_moved and (each.task or not is_last)) or is_running:
                self._describe(stints, is_open=True)
            elif not (each.task or each.is_in_call):
                each.seat.token = None  # first, or a call that begins now would have no stint
                if not each.is_in_call:
                    self._describe(stints)
                    self._close(each)
        self._send()

    def forget(self, thread: JobThread) -> None:
        """It has ended."""
        for seat in thread.seats:
            if stint := self._open.get(seat):
                if stint.task:
                    stint.task.stints = tuple(e for e in stint.task.stints if e is not stint)
                self._describe([stint])
                self._close(stint)
            self._accounted.pop(seat, None)
        self._send()

    def note_slow(self, call: Call, seconds: float) -> None:
        from flowdap.agent import slow_rows

        slowest = self._slowest[call.route.udf.name]
        if (stint := self.stint_of(call.seat)) and seconds > slowest.threshold:
            slowest.add(seconds)
            row = messages.SlowRow(
                stint.seat.udf, stint.thread.number, stint.id, seconds, *slow_rows.describe(call)
            )
            self._agent.send(row)
        if call.seat:
            call.seat.slow = slowest.threshold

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

    def _describe(
        self, stints: Sequence[Stint], *, is_open: bool = False, counters: Counters | None = None
    ) -> None:
        """The stints of one task, which share its transfer."""
        now, task = clock(), stints[0].task if stints else None
        rest = now - task.start - task.away if task else 0
        for each in stints:
            rest -= each.take_stock(now, is_open)
        transfer = rest / len(stints) if rest > 0 else 0
        for each in stints:
            self._unsent += each.pack(self._epoch, now, transfer, is_open, counters)

    def _send(self) -> None:
        if self._unsent:
            packed, self._unsent = self._unsent, b""
            self._serial += 1
            self._agent.send(messages.Stints(packed, self._serial - 1))


def _counted_since(before: resource.struct_rusage) -> Counters:
    now = resource.getrusage(_USAGE_OF)
    cpu = (now.ru_utime - before.ru_utime) + (now.ru_stime - before.ru_stime)
    faults = now.ru_minflt + now.ru_majflt - before.ru_minflt - before.ru_majflt
    return cpu, faults, now.ru_nivcsw - before.ru_nivcsw, now.ru_maxrss / 1024
