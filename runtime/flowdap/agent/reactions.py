"""What a thread of the job does at a probe, a traced line, the gate, or `breakpoint()`."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from flowdap import cpython, origins, values
from flowdap.agent import gate
from flowdap.agent.breakpoints import Armed
from flowdap.agent.threads import JobThread
from flowdap.agent.tracing import Exit
from flowdap.probes import expressions, templates
from flowdap.wire.messages import Bound, ConditionFailed, Logged, Mode

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

MAX_LOG_CHARACTERS = 10_000


class Reactions:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    # The gate

    def attend(self, route: gate.Route, seat: gate.Seat) -> None:
        """The gate's slow path: takes whatever instructions are waiting."""
        agent, frame = self._agent, cpython.get_frame(1)
        thread = self._free_thread(frame)
        if thread is None:
            return
        with thread:
            agent.connect()
            agent.seat(thread, seat)
            while True:
                agent.traffic.hold_if_ordered(thread, frame)
                with agent.lock:
                    if agent.traffic.must_hold(thread, frame):
                        continue
                    if thread.step and thread.step.awaits_next_call:
                        agent.traffic.step_to_next_line(thread, thread.step.serial, "step")
                    if route.token is not agent.breakpoints.token:
                        agent.breakpoints.plan_route(route)
                    # A thread that steps through a pause has to ask again at its next row.
                    if agent.traffic.orders.mode in (Mode.RUN, Mode.QUIET):
                        seat.token = route.token
                    return

    # Probes

    def on_probe(self, probe: Armed, frame: FrameType, *, evaluated: bool) -> None:
        if thread := self._free_thread(frame):
            with thread:
                if evaluated or self._holds(probe, frame):
                    self._fire(thread, probe, frame)

    def on_probe_error(self, probe: Armed, frame: FrameType, error: BaseException) -> None:
        if isinstance(error, NameError):
            # The name may be in the function's module, where inlined code does not look.
            self.on_probe(probe, frame, evaluated=False)
        elif not probe.has_failed and (thread := self._free_thread(frame)):
            with thread:
                self._report_failure(probe, frame, error)

    def on_bound(self, probe: Armed) -> None:
        self._agent.send(Bound(probe.spec.id))

    def on_breakpoint_call(self, *_args: object, **_kwargs: object) -> None:
        agent, frame = self._agent, cpython.get_frame(1)
        if thread := self._free_thread(frame):
            with thread:
                if self._join(thread, frame) and agent.traffic.orders.mode != Mode.QUIET:
                    agent.traffic.stop(thread, frame, "breakpoint")

    # Line events

    def on_line(self, frame: FrameType, offset: int) -> None:
        agent = self._agent
        thread = self._free_thread(frame)
        if thread is None:
            return
        with thread:
            step = thread.step
            agent.traffic.hold_if_ordered(thread, frame)
            store = agent.breakpoints.store
            for probe in store.lacking(frame.f_code):
                assert isinstance(probe, Armed)
                if probe.line == frame.f_lineno and self._holds(probe, frame):
                    self._fire(thread, probe, frame)
            # A step that was ordered while the thread stood on this line has yet to move.
            if step and step is thread.step and step.ends_at(frame):
                here = (site.probe for site in store.sites(frame.f_code) if offset in site.offsets)
                if not any(
                    isinstance(each, Armed) and self._will_stop(each, frame) for each in here
                ):
                    agent.traffic.stop(thread, frame, step.reason, ends=step)

    def on_exit(self, frame: FrameType, how: Exit) -> None:
        agent = self._agent
        thread = agent.threads.current()
        step = thread.step
        if step is None or thread.busy or how == "yield" or not step.note_exit(frame):
            return
        with thread:
            caller = frame.f_back
            if gate.is_gate(frame) or not (how == "return" and caller and self._shows(caller)):
                agent.traffic.end_if_off_the_end(thread, step, left_udf=gate.is_gate(frame))
            else:
                agent.traffic.stop(thread, caller, step.reason, ends=step)

    def is_shown(self, code: CodeType) -> bool:
        return origins.is_shown(code.co_filename, self._agent.breakpoints.just_my_code)

    def lacks_probe(self, code: CodeType, line: int) -> bool:
        return any(probe.line == line for probe in self._agent.breakpoints.store.lacking(code))

    def running_frames(self) -> dict[int, list[FrameType]]:
        return self._agent.threads.running_frames()

    def _shows(self, frame: FrameType) -> bool:
        return self.is_shown(frame.f_code)

    def _free_thread(self, frame: FrameType) -> JobThread | None:
        """This thread, unless it is working for the debugger: in a condition or an evaluation."""
        if sys.is_finalizing():  # the control thread is gone
            return None
        agent = self._agent
        thread = agent.threads.current()
        if thread.busy:
            return None
        callers = agent.threads.stack(frame.f_back)
        return None if any(map(agent.breakpoints.store.is_in_probe, callers)) else thread

    def _join(self, thread: JobThread, frame: FrameType) -> bool:
        """Connects. A process that was unknown when the job paused obeys that before it stops."""
        agent = self._agent
        if not agent.is_connected and agent.connect():
            agent.traffic.hold_if_ordered(thread, frame)
        return agent.connect()

    def _holds(self, probe: Armed, frame: FrameType) -> bool:
        try:
            return probe.holds(frame)
        except (Exception, SystemExit) as error:
            self._report_failure(probe, frame, error)
            return False

    def _will_stop(self, probe: Armed, frame: FrameType) -> bool:
        """If so, a step leaves the stop to the probe, or the user would see the line twice."""
        stops = probe.is_current and probe.spec.log_message is None
        return stops and probe.applies_to(frame) and self._holds(probe, frame)

    def _fire(self, thread: JobThread, probe: Armed, frame: FrameType) -> None:
        agent, spec = self._agent, probe.spec
        # A forked process learns only now whether the breakpoint that it inherited still stands.
        if not (self._join(thread, frame) and probe.is_current and probe.applies_to(frame)):
            return
        if spec.log_message is not None:
            agent.send(Logged(spec.id, _render(spec.log_message, frame)))
        elif agent.traffic.orders.mode != Mode.QUIET:
            step = thread.step if thread.step and thread.step.ends_at(frame) else None
            reason = "breakpoint" if spec.function is None else "function breakpoint"
            agent.traffic.stop(thread, frame, reason, spec.id, ends=step)

    def _report_failure(self, probe: Armed, frame: FrameType, error: BaseException) -> None:
        if probe.has_failed or not self._agent.connect():
            return
        probe.has_failed = True
        call = gate.find_call(cpython.stack(frame))
        row = values.summarize(call.row, values.Budget()) if call else None
        self._agent.send(ConditionFailed(probe.spec.id, values.describe_error(error), row))


def _render(message: str, frame: FrameType) -> str:
    def render(piece: templates.Piece) -> str:
        if not piece.is_expression:
            return piece.text
        try:
            return str(expressions.evaluate(piece.text, frame, gate.find_row))
        except (Exception, SystemExit) as error:
            return f"<{values.describe_error(error)}>"

    text = "".join(map(render, templates.split(message)))
    return text if len(text) <= MAX_LOG_CHARACTERS else text[:MAX_LOG_CHARACTERS] + "…"
