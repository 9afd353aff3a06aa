"""Tells the coordinator of each deed at once, since the process may not live to a later report."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from time import time
from types import FrameType
from typing import TYPE_CHECKING

from flowdap import cpython
from flowdap.agent import calls
from flowdap.agent.footprints import spies
from flowdap.agent.footprints.names import published, variables
from flowdap.agent.footprints.trails import READS, Allowance, Trail, is_jobs_own
from flowdap.probes.kinds import SCALARS
from flowdap.wire import messages
from flowdap.wire.blackbox import BEGUN, ENDED
from flowdap.wire.messages import Deed

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.footprints.columns import Glance
    from flowdap.agent.routes import Seat
    from flowdap.agent.stints import Stint
    from flowdap.agent.timekeeper import Timekeeper

_FIRST_CALLS_SAMPLED = 8
_ONE_TASK_IN = 64
"""After a UDF's first calls in a process, the first call of so many tasks is sampled."""
_CALLS_BEFORE_A_HABIT = 100
_EVERY_CALL = -2
_MOST_FAILURES = 1000
"""Of one UDF in one process. Those that the user stops at are always looked into."""


class _Trails(threading.local):
    def __init__(self) -> None:
        self.open: list[Trail] = []


class Tracker:
    def __init__(self, agent: Agent, timekeeper: Timekeeper, process_id: int) -> None:
        self._agent, self._timekeeper = agent, timekeeper
        self._of_thread = _Trails()
        self._trails: dict[Stint, tuple[Trail, list[Trail]]] = {}
        self._outside = Trail(process_id, None)
        self._allowances = {"file": Allowance(), "env": Allowance()}
        self._sampled: dict[str, int] = defaultdict(int)
        self._unsampled: dict[str, int] = defaultdict(int)
        """Tasks that have ended since the last sample."""
        self._failed: dict[str, int] = defaultdict(int)
        agent.send(messages.HasVariables(variables()))
        spies.report_to(self._note)

    def withdraw(self) -> None:
        spies.withdraw()

    def note_planned(self, columns: Mapping[str, list[messages.ColumnUse]]) -> None:
        for udf, uses in columns.items():
            self._agent.send(messages.PlannedColumns(udf, time(), uses))

    # For the timekeeper, under the agent's lock

    def open(self, stint: Stint) -> None:
        """On the stint's own thread."""
        trail = Trail(stint.id, stint)
        self._trails[stint] = trail, self._of_thread.open
        self._of_thread.open.append(trail)
        spies.habits.clear()

    def make_sample_due(self, seat: Seat) -> None:
        self._unsampled[seat.udf] = _ONE_TASK_IN

    def close(self, stint: Stint) -> None:
        trail, of_thread = self._trails.pop(stint)
        of_thread.remove(trail)
        self._unsampled[stint.seat.udf] += 1
        if trail.databases:
            self._check_databases(trail)

    def catch_up(self) -> None:
        for allowance in self._allowances.values():
            allowance.renew()
        for trail in [self._outside, *(trail for trail, _ in self._trails.values())]:
            self._check_databases(trail)

    # For the keeper

    def wants_sample(self, seat: Seat) -> bool:
        is_early = self._sampled[seat.udf] < _FIRST_CALLS_SAMPLED
        return is_early or self._unsampled[seat.udf] >= _ONE_TASK_IN

    def before_call(self, seat: Seat, frame: FrameType) -> None:
        """The call at that gate has taken the slow path, as a sample is wanted."""
        stint = self._timekeeper.stint_of(seat)
        if stint is None:
            return
        self._sampled[seat.udf] += 1
        self._unsampled[seat.udf] = 0
        call, before = calls.Call(frame), None
        if not SCALARS.issuperset(map(type, call.args)):
            from flowdap.agent.footprints import columns

            with suppress(Exception):
                before = columns.glance_at_input(call)
        call.notes.sample = partial(self._after_call, stint, time(), before)

    def on_error(self, call: calls.Call, error: BaseException) -> None:
        from flowdap.agent.footprints.clues import clues_to

        stint = self._timekeeper.stint_of(call.seat)
        self._failed[call.route.udf.name] += 1
        is_wanted = self._failed[call.route.udf.name] <= _MOST_FAILURES
        if stint is None or not (is_wanted or "udf" in self._agent.failures.filters):
            return
        trail, now = self._trails[stint][0], stint.seat.calls[ENDED]
        done = [*trail.seen.items(), *(trail.recent or ())][::-1]
        clues = clues_to(
            error, call, (e for e, last in done if last in (now, _EVERY_CALL) and e[2] in READS)
        )
        reads = [_as_read(each) for each in published(clues)]
        self._announce(trail)
        self._agent.send(messages.Clues(trail.id, time(), call.position, reads, variables()))

    def _after_call(
        self, stint: Stint, began: float, before: Glance | None, call: calls.Call, value: object
    ) -> None:
        if before is None and type(value) in SCALARS and not call.tap:
            return
        from flowdap.agent.footprints import columns

        trail, entry = self._trails[stint][0], call.route.anatomy.entry
        before = columns.glance_at_input(call) if call.tap else before
        code = columns.spelling_of(entry and entry.__code__)
        deeds = columns.compare(before, columns.glance_at(value), code)
        news = [deed for deed in deeds if deed not in trail.seen]
        trail.seen |= dict.fromkeys(news, -1)
        self._send(trail, (each for each in news if each[2] in READS), began)
        self._send(trail, (each for each in news if each[2] not in READS))
        if self._sampled[stint.seat.udf] < _FIRST_CALLS_SAMPLED:
            stint.seat.token = None

    # For the spies

    def _note(self, deed: Deed, when: float) -> None:
        """A UDF may come here on every row."""
        try:
            trail = outside = self._outside
            for each in self._of_thread.open[:]:  # the control thread may close one
                if each.counts[BEGUN] > each.counts[ENDED]:
                    trail = each if trail is outside else self._innermost()
            if deed in trail.seen:
                trail.seen[deed] = ended = trail.counts[ENDED]
                if deed[0] == "env" and ended > _CALLS_BEFORE_A_HABIT and len(self._trails) == 1:
                    self._form_habit(trail, deed)
            elif self._allowances[deed[0]].left >= 1 and not trail.is_full:
                self._note_new(trail, deed, when)
            elif deed[2] in READS:
                trail.keep_recent(deed)
            elif (instead := trail.overflow(deed)) is not None:
                self._note_new(trail, instead, when)
        except Exception:  # as when the stack is all but full
            pass

    def _form_habit(self, trail: Trail, deed: Deed) -> None:
        """The process's only task reads a variable on and on. Any call is taken to read it."""
        if deed[2] == "read":
            with self._agent.lock:
                if len(self._trails) == 1:
                    trail.seen[deed] = _EVERY_CALL
                    spies.habits.add(deed[1])

    def _innermost(self) -> Trail:
        """One UDF may draw its rows from another."""
        call = calls.find_call(cpython.stack(cpython.get_frame(2)))
        stint = call and self._timekeeper.stint_of(call.seat)
        return self._trails[stint][0] if stint else self._outside

    def _note_new(self, trail: Trail, deed: Deed, when: float) -> None:
        agent, frame = self._agent, cpython.get_frame(2)
        is_this_process = agent.timekeeper is self._timekeeper
        if is_this_process and is_jobs_own(frame) and (thread := agent.free_thread(frame)):
            allowance = self._allowances[deed[0]]
            # In a flood, to take the note off the clock would add half to its cost.
            with thread, nullcontext() if allowance.is_low else thread.holding():
                trail.seen[deed] = trail.counts[ENDED]
                allowance.left -= 1
                self._send(trail, [deed], when)

    def _check_databases(self, trail: Trail) -> None:
        for path, since in trail.changed_databases():
            self._send(trail, [("file", path, "wrote")], since)

    def _send(self, trail: Trail, deeds: Iterable[Deed], when: float = 0) -> None:
        if deeds := published(deeds):
            for _, name, how in deeds:
                if how == "opened":
                    trail.hold(name)
            self._announce(trail)
            self._agent.send(messages.Touched(trail.id, when or time(), [*map(_as_read, deeds)]))

    def _announce(self, trail: Trail) -> None:
        if trail.stint and trail.stint.told is None:
            with self._agent.lock:
                self._timekeeper.announce(trail.stint)


def _as_read(deed: Deed) -> Deed:
    """A file that native code has opened counts as read, until it is seen to change."""
    kind, name, how = deed
    return kind, name, "read" if how == "opened" else how
