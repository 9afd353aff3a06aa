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
from flowdap.agent.ledger import Ledger
from flowdap.agent.routes import Seat
from flowdap.agent.slowest import Slowest
from flowdap.agent.spares import Spare, Spares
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
        self._ledger = Ledger(agent.send)
        self._spares = Spares(self._ledger)
        self.tracker: Tracker | None = None
        if settings.is_recording:
            from flowdap.agent.footprints import tracker

            self.tracker = tracker.Tracker(agent, self, next(self._ids))

    def times(self, udf: Udf) -> bool:
        return self._kinds is None or udf.kind.lower() in self._kinds

    def stint_of(self, seat: Seat | None) -> Stint | None:
        """Of a call in progress. It takes the lock if it has to."""
        if seat and self._spares.of(seat):
            with self._agent.lock:
                if spare := self._spares.of(seat):
                    self._give_out(spare)
        return self._open.get(seat) if seat else None

    def wants_sample(self, seat: Seat) -> bool:
        return self.tracker is not None and self.tracker.wants_sample(seat)

    def admit(self, thread: JobThread, seat: Seat, udf: Udf) -> None:
        """A call is about to begin, the first in its task or since the thread was held."""
        if seat not in self._open and not self._spares.of(seat):
            if not self._ledger.is_in_box and (page := self._agent.testament.ledger_page()):
                self._ledger.move_into_box(page)
            self._give_out_called(thread)
            if thread.task and not thread.task.stints:
                thread.task.usage = resource.getrusage(_USAGE_OF)
            stint = self._open[seat] = self._new_stint(thread, seat, udf)
            stint.begin(thread.task or self._only_task(udf))
        seat.held, seat.held_before = thread.held, thread.held.total
        seat.slow, seat.returned = self._slowest[seat.udf].threshold, clock()

    def end_task(self, thread: JobThread) -> None:
        """On that thread, which need not hold the lock, nor have a task."""
        if not (thread.spares or (thread.task and thread.task.stints)):
            return
        with thread, self._agent.lock:
            if not self._spares.let_pass(thread):
                self._give_out_called(thread)
                task, thread.task, thread.streak = thread.task, None, None
                if task and task.stints:
                    self._end_in_full(task)

    def announce(self, stint: Stint) -> None:
        """It has touched something, and its process may not live to the next report."""
        self.stint_of(stint.seat)
        self._describe(stint.task.stints if stint.task else [stint], is_open=True)
        self._ledger.send()

    def send_news(self, *, is_last: bool) -> None:
        """Tasks that are under way too, if they have got on."""
        if self.tracker:
            self.tracker.catch_up()
        for spare in self._spares.all():
            if is_last or spare.is_outlived:
                self._take_back(spare)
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
        self._ledger.send()

    def forget(self, thread: JobThread) -> None:
        """It has ended."""
        for spare in thread.spares:
            self._take_back(spare)
        for seat in thread.seats:
            if stint := self._open.get(seat):
                if stint.task:
                    stint.task.stints = tuple(e for e in stint.task.stints if e is not stint)
                self._describe([stint])
                self._close(stint)
            self._accounted.pop(seat, None)
        self._ledger.send()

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

    def _new_stint(self, thread: JobThread, seat: Seat, udf: Udf) -> Stint:
        stint = Stint(next(self._ids), thread, seat, udf, self._accounted.get(seat, NOTHING))
        if self.tracker:
            self.tracker.open(stint)
        return stint

    def _end_in_full(self, task: Task) -> None:
        stints = task.stints
        self._describe(stints, counters=_counted_since(task.usage) if task.usage else None)
        for stint in stints:
            self._close(stint)
        task.stints = ()  # or the cycle would be left to the garbage collector
        last, *others = stints
        if not others and self._spares.is_earned(task, last) and not self.wants_sample(last.seat):
            self._spares.keep(self._new_stint(last.thread, last.seat, last.udf), task)

    def _close(self, stint: Stint) -> None:
        assert stint.told
        seat = stint.seat
        self._accounted[seat], seat.token = stint.told, seat.token and (seat.token,)
        del self._open[seat]
        if self.tracker:
            self.tracker.close(stint)

    def _give_out_called(self, thread: JobThread) -> None:
        for spare in thread.spares:
            if spare.is_called:
                self._give_out(spare)

    def _give_out(self, spare: Spare) -> None:
        spare.end_streak()
        stint = self._open[spare.seat] = spare.as_stint()
        stint.begin(stint.thread.task, is_late=True)
        self._remove(spare)  # last, as its thread looks without the lock

    def _take_back(self, spare: Spare) -> None:
        spare.end_streak()
        spare.seat.token = None  # first, or a call that begins now would have no stint
        if spare.is_called:
            self._give_out(spare)
        else:
            stint = spare.as_stint()
            self._accounted[spare.seat] = stint.before
            self._remove(spare)
            if self.tracker:
                self.tracker.close(stint)

    def _remove(self, spare: Spare) -> None:
        self._spares.remove(spare)
        if self.tracker and spare.is_spent:
            self.tracker.make_sample_due(spare.seat)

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
            self._ledger.add(each.pack(self._epoch, now, transfer, is_open, counters))


def _counted_since(before: resource.struct_rusage) -> Counters:
    now = resource.getrusage(_USAGE_OF)
    cpu = (now.ru_utime - before.ru_utime) + (now.ru_stime - before.ru_stime)
    faults = now.ru_minflt + now.ru_majflt - before.ru_minflt - before.ru_majflt
    return cpu, faults, now.ru_nivcsw - before.ru_nivcsw, now.ru_maxrss / 1024
