"""What the user does to a stopped call: retry it, end it, save it, or mend every operator."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowdap import cpython, values
from flowdap.agent import calls, verdicts
from flowdap.agent.errands import Refusal
from flowdap.agent.gate import Result
from flowdap.agent.inspector import Inspector, Json
from flowdap.agent.routes import Route
from flowdap.agent.threads import JobThread
from flowdap.agent.views import FrameView, OperatorView, View, views_of
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent


class Repairs:
    def __init__(self, agent: Agent, inspector: Inspector) -> None:
        self._agent = agent
        self._inspector = inspector

    def decide(
        self, frame: int, action: str, expression: str, anyway: bool, only_check: bool
    ) -> Json:
        """Returns facts for the console."""
        view = self._inspector.view(frame)
        call, thread = _call_of(view)
        facts: Json = {"udf": call.route.udf.name, "hasBegun": call.preparation is not None}
        if action == "retry":
            _check_retry(call, thread, anyway)
        elif action != "return":
            _check_skip(call, thread, action == "skip batch", anyway)
        if only_check:
            return facts
        if action == "retry":
            self._conclude(call, calls.RETRY)
        elif action == "return":
            self._conclude(call, self._result(view, call, expression))
        else:
            if count_rows := call.route.udf.count_rows:
                args, kwargs = call.notes.input.as_arrived()
                facts["rows"] = count_rows(*args, **kwargs)
            failed = messages.Failed(self._capture(thread, call), None, is_users_choice=True)
            if not self._agent.request(failed):
                raise Refusal("This row could not be recorded, so it was not skipped.")
            self._conclude(call, calls.SKIP)
        return facts

    def retry_failure(self, number: int) -> None:
        thread = self._agent.threads.get(number)
        if thread is None or not (call := calls.find_call(cpython.stack(thread.held_at))):
            raise Refusal("That call has ended.")
        _check_retry(call, thread, anyway=False)
        self._conclude(call, calls.RETRY)

    def capture_call(self, frame: int) -> messages.Captured:
        call, thread = _call_of(self._inspector.view(frame))
        return self._capture(thread, call)

    def run_on_operators(self, udf: str, source: str) -> list[Json]:
        """Once for each copy of the operator, however many threads share it."""
        agent = self._agent
        running: dict[Route, tuple[calls.Call, JobThread]] = {}
        for thread in agent.threads:
            if call := calls.find_call(agent.threads.stack(agent.threads.top_frame(thread))):
                running[call.route] = call, thread
        with agent.lock:
            routes = [*running, *agent.routes]
        operators: dict[int, Route] = {}
        for route in routes:
            if route.udf.name == udf and route.anatomy.entry:
                operators.setdefault(_identity(route), route)
        results = []
        for route in operators.values():
            call, thread = running.get(route, (None, None))  # type: ignore[assignment]
            results.append(
                {
                    "thread": thread and thread.number,
                    "text": self._run(OperatorView(route.anatomy, call), source),
                    "lasts": not route.udf.is_copied_per_task,
                }
            )
        return results

    def forget_finished_calls(self) -> None:
        """A call in native code may end between being shown and being looked at."""
        running = {
            each for stack in self._agent.threads.running_frames().values() for each in stack
        }
        for frame in list(calls.noted):
            if frame not in running and not frame.f_code.co_flags & cpython.CO_SUSPENDS:
                calls.noted.pop(frame, None)

    def _conclude(self, call: calls.Call, verdict: str | Result) -> None:
        call.notes.verdict = verdict
        self._agent.traffic.retrace()

    def _result(self, view: View, call: calls.Call, expression: str) -> Result:
        has_value, value = self._inspector.run(view, expression)
        if not has_value:
            raise Refusal(f"{expression!r} is not an expression.")
        if call.route.udf.iterates:
            return Result(iter(() if value is None else value))  # type: ignore[call-overload]
        return Result(value)

    def _capture(self, thread: JobThread, call: calls.Call) -> messages.Captured:
        agent = self._agent
        stack = list(agent.threads.stack(agent.threads.top_frame(thread)))
        frames = [
            (view.frame, view.line)
            for view in views_of(thread, stack, agent.reactions.is_shown)
            if isinstance(view, FrameView) and view.call
        ]
        return agent.failures.capture(thread, call, frames, thread.evidence.get("error"))

    def _run(self, view: View, source: str) -> str:
        try:
            has_value, value = self._inspector.run(view, source)
        except (Exception, SystemExit) as error:
            return values.describe_error(error)
        return values.summarize(value, values.Budget()) if has_value else "done"


def _check_retry(call: calls.Call, thread: JobThread, anyway: bool) -> None:
    if why_not := verdicts.why_not_retry(call, thread.held_at, anyway=anyway):
        raise Refusal(f"This call cannot be retried: {why_not}.")


def _check_skip(call: calls.Call, thread: JobThread, whole_batch: bool, anyway: bool) -> None:
    if why_not := verdicts.why_not_skip(
        call, thread.held_at, whole_batch=whole_batch, anyway=anyway
    ):
        raise Refusal(f"This row cannot be skipped: {why_not}.")


def _call_of(view: View) -> tuple[calls.Call, JobThread]:
    if view.call is None or view.thread is None:
        raise Refusal("This frame is not under a UDF, so there is no call to act on.")
    return view.call, view.thread


def _identity(route: Route) -> int:
    anatomy = route.anatomy
    if anatomy.operator is not None:
        return id(anatomy.operator)
    return id(route.function if anatomy.is_bound else anatomy.entry)
