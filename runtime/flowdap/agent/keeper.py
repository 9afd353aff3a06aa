"""The gate's slow paths: instructions before a call, and what becomes of a call that ends badly."""

from __future__ import annotations

import sys
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING

from flowdap import cpython
from flowdap.agent import calls, verdicts
from flowdap.agent.clocks import clock
from flowdap.agent.gate import EXHAUSTED, Result, Retry
from flowdap.agent.routes import Preparation, Route, Seat
from flowdap.wire.messages import Mode, Notice

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.footprints.tracker import Tracker


class Keeper:
    def __init__(self, agent: Agent) -> None:
        self.noted = calls.noted
        self._agent = agent

    @property
    def _tracker(self) -> Tracker | None:
        return self._agent.timekeeper.tracker if self._agent.timekeeper else None

    @property
    def is_tracking(self) -> bool:
        """Whether what each call touches is noted, under the call's number."""
        return self._tracker is not None

    def attend(self, route: Route, seat: Seat) -> None:
        if self.readmit(route, seat):
            return
        agent, frame = self._agent, cpython.get_frame(1)
        thread = agent.free_thread(frame)
        if thread is None:  # a call from the console, or from a condition
            bare = Preparation(route.function, lambda *_, **__: None, None, 0)
            route.preparation = route.preparation or bare
            return
        with thread:
            agent.connect()
            agent.seat(thread, seat)
            while not self._admit(route, seat, frame):
                agent.traffic.hold_if_ordered(thread, frame)
            self._begin_afresh(frame)
            if (tracker := self._tracker) and tracker.wants_sample(seat):
                with thread.idle:
                    tracker.before_call(seat, frame)

    def readmit(self, route: Route, seat: Seat) -> bool:
        """Gives the token back, if only the end of a timed task has taken it. That is quicker."""
        agent, lapsed = self._agent, (route.token,)
        # At exit, the control thread may have ended with the lock in its hands.
        if seat.token != lapsed or sys.is_finalizing() or (thread := agent.threads.current()).busy:
            return False
        with thread, agent.lock:
            timekeeper = agent.timekeeper
            if timekeeper and seat.token == lapsed and not timekeeper.wants_sample(seat):
                seat.token = route.token
                timekeeper.admit(thread, seat, route.udf)
            return seat.token is route.token

    def clock_off(self, seat: Seat, seconds: float) -> None:
        """A call has been slow, or has been held, which is no time of its own."""
        held = seat.held.total - seat.held_before
        seat.seconds -= held
        if seconds:
            self.note_slow(seconds - held)
        seat.held_before, seat.returned = seat.held.total, clock()

    def clock_sweep(self, seat: Seat, slow_row: float) -> float:
        """Short of its end, a sweep adds its time up only after a slow row. Returns the time."""
        seat.seconds += clock() - seat.returned
        self.clock_off(seat, slow_row)
        return seat.returned

    def note_slow(self, seconds: float) -> None:
        agent, call = self._agent, calls.find_call(cpython.stack(cpython.get_frame(1)))
        if call and agent.timekeeper and (thread := agent.free_thread(call.frame)):
            with thread, thread.idle, suppress(Exception):  # as when the stack is all but full
                agent.timekeeper.note_slow(call, seconds)

    def conclude(self, value: object, items: object = None) -> object:
        """The UDF has returned, or `items` has yielded, perhaps after swallowing an abandonment.

        Returns what the engine is to have.
        """
        agent, frame = self._agent, cpython.get_frame(1)
        notes, has_returned = self.noted.get(frame), items is None and value is not EXHAUSTED
        if notes and (sample := notes.sample):
            notes.sample = None
            sampler = agent.threads.current()
            with sampler, sampler.idle, suppress(Exception):
                sample(calls.Call(frame), value)
        slate = notes.slate if notes and has_returned and notes.verdict is None else None
        if slate and not slate.is_keyed and (spans := agent.spans):  # as every row of a term has
            del self.noted[frame]
            return spans.upstream.attach(slate, value)
        call = calls.Call(frame)
        is_due = call.route.udf.contract and value is not EXHAUSTED
        if is_due and not verdicts.is_pending(frame) and (thread := agent.free_thread(frame)):
            with thread:
                agent.breaches.examine(thread, call, value, items)
        if verdicts.is_pending(frame):
            raise verdicts.Abandoned
        value = self._with_states(call, value, items)
        if items is None or (notes and notes.is_blank):
            self.noted.pop(frame, None)
        if items is not None:
            cpython.drop_copy_of_local(frame, ".value")
        return value

    def _with_states(self, call: calls.Call, value: object, items: object = None) -> object:
        notes, spans = self.noted.get(call.frame), self._agent.spans
        if not (notes and notes.slate and spans):
            return value
        with self._agent.threads.current():
            return spans.upstream.send_on(call, notes.slate, value, items)

    def recover(self, error: BaseException) -> Retry | Result | None:
        """None lets the engine have the exception."""
        agent, frame = self._agent, cpython.get_frame(1)
        call, outcome = calls.Call(frame), None
        try:
            if not verdicts.is_pending(frame) and (thread := agent.free_thread(frame)):
                with thread, thread.holding():
                    if (tracker := self._tracker) and isinstance(error, Exception | SystemExit):
                        with suppress(Exception):
                            tracker.on_error(call, error)
                    agent.failures.on_udf_error(thread, call, error)
            if verdicts.is_pending(frame) and not isinstance(error, GeneratorExit):
                outcome = self._carry_out(call)
            return outcome
        finally:
            if call.seat and not isinstance(outcome, Retry):
                call.seat.end(has_output=bool(outcome) and call.notes.verdict != calls.SKIP)
            if self.noted.pop(frame, None):
                agent.traffic.retrace()

    def _admit(self, route: Route, seat: Seat, frame: FrameType) -> bool:
        """Whether the call may go ahead, with its route brought up to date."""
        agent = self._agent
        thread = agent.threads.current()
        agent.fixes.catch_up(route)
        with agent.lock:
            if agent.traffic.must_hold(thread, frame) or agent.fixes.is_behind:
                return False
            if (step := thread.step) and step.awaits(frame) and not verdicts.is_pending(frame):
                agent.traffic.step_to_next_line(thread, step.serial, step.reason)
            if route.token is not agent.breakpoints.planner.token:
                agent.breakpoints.plan_route(route, agent.fixes.generation)
            # A thread that steps through a pause has to ask again at its next row.
            if agent.traffic.orders.mode in (Mode.RUN, Mode.QUIET):
                seat.token = route.token
            if agent.timekeeper:
                seat.is_timed = route.is_timed
                agent.timekeeper.admit(thread, seat, route.udf)
            return True

    def _begin_afresh(self, frame: FrameType) -> None:
        """Notes taken while the call waited at the gate know nothing of what it will save."""
        if notes := self.noted.get(frame):
            if notes.verdict is not None:
                raise verdicts.Abandoned
            del self.noted[frame]

    def _carry_out(self, call: calls.Call) -> Retry | Result:
        verdict, udf = call.notes.verdict, call.route.udf
        if isinstance(verdict, Result):
            return verdict if udf.iterates else Result(self._with_states(call, verdict.value))
        input = call.notes.input
        if verdict == calls.SKIP and udf.skip:
            # Nothing reads a skipped row again, and undoing its changes could undo those of others.
            rows = range(udf.accumulates, len(input.roots))
            args, kwargs = input.restore({*rows, *call.notes.spared})
            return Result(udf.skip(*args, **kwargs))
        args, kwargs = input.restore(call.notes.spared)
        input.expect_again()
        if shared := input.shared_state():
            self._agent.send(
                Notice(
                    f"Other calls were also given the {' and the '.join(shared)} in the input of "
                    f"{udf.name}. That is shared state: a retry does not undo changes to it."
                )
            )
        self._agent.threads.current().call_to_attention()
        return Retry(args, kwargs)
