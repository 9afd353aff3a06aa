"""What a thread of the job does at a probe, a traced event, or `breakpoint()`."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import partial
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from flowdap import cpython, origins
from flowdap.agent import calls, gate, verdicts
from flowdap.agent.armed import Armed
from flowdap.agent.signals import is_interruption
from flowdap.agent.threads import JobThread
from flowdap.agent.tracing import Exit
from flowdap.probes import AFTER_CHANGES
from flowdap.probes.probe import Probe
from flowdap.wire.messages import (
    Bound,
    Breakpoint,
    ConditionFailed,
    Fact,
    Hopeless,
    Logged,
    Matched,
    Mode,
)

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

MAX_LOG_CHARACTERS = 10_000


class Reactions:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    # Probes

    def on_probe(self, probe: Armed, frame: FrameType, *, evaluated: bool) -> None:
        with self._turn(frame, mid_line=probe.line == AFTER_CHANGES) as thread:
            if thread and (evaluated or self._holds(probe, frame)):
                self._fire(thread, probe, frame)

    def on_probe_error(self, probe: Armed, frame: FrameType, error: BaseException) -> None:
        if isinstance(error, NameError):
            # The name may be in the function's module, where inlined code does not look.
            self.on_probe(probe, frame, evaluated=False)
        elif not probe.has_failed and (thread := self._agent.free_thread(frame)):
            with thread:
                self._report_failure(probe, frame, error)

    def on_bound(self, probe: Armed) -> None:
        self._agent.send(Bound(probe.spec.id))

    def on_hopeless(self, probe: Armed, udf: str, fact: Fact) -> None:
        self._agent.send(Hopeless(probe.spec.id, udf, fact))

    def spanning_holds(self, spec: Breakpoint, frame: FrameType, **extras: object) -> bool:
        return self._agent.spans is not None and self._agent.spans.holds(spec, frame, **extras)

    def on_breakpoint_call(self, *_args: object, **_kwargs: object) -> None:
        self.stop_for_breakpoint_call(cpython.get_frame(1))

    def stop_for_breakpoint_call(self, frame: FrameType) -> None:
        agent = self._agent
        with self._turn(frame) as thread:
            if thread and self._join(thread, frame) and agent.traffic.orders.mode != Mode.QUIET:
                agent.traffic.stop(thread, frame, "breakpoint")

    # Traced events

    def on_line(self, frame: FrameType, offset: int) -> None:
        agent, store = self._agent, self._agent.breakpoints.store
        with self._turn(frame) as thread:
            if thread is None:
                return
            step = thread.step
            agent.traffic.hold_if_ordered(thread, frame)
            for probe in store.lacking(frame.f_code):
                is_here = probe.line in (frame.f_lineno, AFTER_CHANGES)
                if not (is_here and isinstance(probe, Armed) and probe.is_current):
                    continue
                if self._holds(probe, frame):
                    self._fire(thread, probe, frame)
            # A step that was ordered while the thread stood on this line has yet to move.
            if step and step is thread.step and step.ends_at(frame):
                here = (site.probe for site in store.sites(frame.f_code) if offset in site.offsets)
                if not any(self._will_stop(each, frame) for each in here):
                    agent.traffic.stop(thread, frame, step.reason, ends=step)

    def on_exit(self, frame: FrameType, how: Exit) -> None:
        agent = self._agent
        # A frame that was running when a watch was set has no next line at which to look.
        for probe in agent.breakpoints.store.lacking(frame.f_code) if how == "return" else ():
            if probe.line == AFTER_CHANGES:
                probe.fire(frame)
        thread = agent.threads.current()
        step = thread.step
        if step is None or thread.busy or how == "yield" or not step.note_exit(frame):
            return
        caller, is_gate = frame.f_back, gate.is_gate(frame)
        if how == "return" and caller and self._shows(caller) and not (is_gate or step.awaits_call):
            with self._turn(caller, mid_line=True) as free:
                if free:
                    agent.traffic.stop(thread, caller, step.reason, ends=step)
        else:
            with thread:
                agent.traffic.end_if_off_the_end(thread, step, left_udf=is_gate)

    def on_raise(self, frame: FrameType, error: BaseException) -> None:
        is_a_conditions = self._agent.breakpoints.store.is_in_probe(frame)
        if not (is_a_conditions or isinstance(error, verdicts.Abandoned)):
            with self._turn(frame) as thread:
                if thread and self._join(thread, frame):
                    self._agent.failures.on_raise(thread, frame, error)

    def is_shown(self, code: CodeType) -> bool:
        return origins.is_shown(code.co_filename, self._agent.breakpoints.just_my_code)

    def lacks_probe(self, code: CodeType, line: int) -> bool:
        lacking = self._agent.breakpoints.store.lacking(code)
        return any(probe.line in (line, AFTER_CHANGES) for probe in lacking)

    def running_frames(self) -> dict[int, list[FrameType]]:
        return self._agent.threads.running_frames()

    def own_threads(self) -> Container[int]:
        return self._agent.own_threads()

    def _shows(self, frame: FrameType) -> bool:
        return self.is_shown(frame.f_code)

    @contextmanager
    def _turn(self, frame: FrameType, *, mid_line: bool = False) -> Iterator[JobThread | None]:
        """This thread, if it may stop. On the way out, a call that was abandoned unwinds."""
        agent = self._agent
        if (thread := agent.free_thread(frame)) is None:
            yield None
            return
        with thread:
            if verdicts.is_abandoned(cpython.stack(frame)):
                agent.traffic.hold_if_ordered(thread, frame)
                yield None
            else:
                yield thread
            if verdicts.is_abandoned(cpython.stack(frame)):
                original = agent.breakpoints.store.original
                verdicts.unwind_if_safe(cpython.stack(frame), original, mid_line=mid_line)

    def _join(self, thread: JobThread, frame: FrameType) -> bool:
        """Connects. A process that was unknown when the job paused obeys that before it stops."""
        agent = self._agent
        if not agent.is_connected and agent.connect():
            agent.traffic.hold_if_ordered(thread, frame)
        return agent.connect()

    def _holds(self, probe: Armed, frame: FrameType) -> bool:
        try:
            return probe.holds(frame)
        except BaseException as error:
            if is_interruption(error):
                raise
            self._report_failure(probe, frame, error)
            return False

    def _will_stop(self, probe: Probe, frame: FrameType) -> bool:
        """If so, a step leaves the stop to the probe, or the user would see the line twice."""
        if not isinstance(probe, Armed):
            return False
        stops = probe.is_current and probe.spec.log_message is None
        return stops and probe.applies_to(frame) and self._holds(probe, frame)

    def _fire(self, thread: JobThread, probe: Armed, frame: FrameType) -> None:
        agent, spec = self._agent, probe.spec
        # A forked process learns only now whether the breakpoint that it inherited still stands.
        if not (self._join(thread, frame) and probe.is_current and probe.applies_to(frame)):
            return
        if verdicts.is_abandoned(cpython.stack(frame)):
            return
        if spec.condition and agent.breakpoints.planner.givens:
            self._note_match(spec.condition, frame)
        if spec.log_message is not None:
            spans = agent.spans if spec.terms else None
            evaluate = partial(spans.evaluate, spec) if spans else calls.evaluate
            agent.send(Logged(spec.id, _render(spec.log_message, frame, evaluate)))
        elif agent.traffic.orders.mode != Mode.QUIET:
            step = thread.step if thread.step and thread.step.ends_at(frame) else None
            agent.traffic.stop(thread, frame, probe.reason, spec.id, step, probe.describe_hit())

    def _note_match(self, condition: str, frame: FrameType) -> None:
        """If the condition names this row by its unique field, no other row need be tried."""
        call = calls.find_call(cpython.stack(frame))
        given = call and self._agent.breakpoints.planner.givens.get(call.route.udf.name)
        if not (call and given and given.unique):
            return
        if call.frame in calls.noted:  # the user may have changed the field
            return
        from flowdap.agent.row_fields import literal_fields

        for path, name, value in literal_fields(call.as_row(call.as_arrived())):
            is_own = path in (f"row[{given.unique!r}]", f"row.{given.unique}")
            if is_own and str(value) in condition:
                reason = f"{name} is unique, and the row that it names has come"
                self._agent.send(Matched(given.udf, Fact(f"{path} != {value!r}", reason)))

    def _report_failure(self, probe: Armed, frame: FrameType, error: BaseException) -> None:
        if probe.has_failed or not self._agent.connect():
            return
        from flowdap import values

        probe.has_failed = True
        call = calls.find_call(cpython.stack(frame))
        row = values.summarize(call.row, values.Budget()) if call else None
        self._agent.send(ConditionFailed(probe.spec.id, values.describe_error(error), row))


def _render(message: str, frame: FrameType, evaluate: Callable[..., object]) -> str:
    from flowdap.probes import templates

    def render(piece: templates.Piece) -> str:
        if not piece.is_expression:
            return piece.text
        try:
            return str(evaluate(piece.text, frame))
        except BaseException as error:
            if is_interruption(error):
                raise
            from flowdap import values

            return f"<{values.describe_error(error)}>"

    text = "".join(map(render, templates.split(message)))
    return text if len(text) <= MAX_LOG_CHARACTERS else text[:MAX_LOG_CHARACTERS] + "…"
