"""Answers the coordinator's questions, each away from the control thread."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from flowdap import cpython, values
from flowdap.agent.errands import Cancelled, Refusal, Running
from flowdap.agent.grids import page_of
from flowdap.agent.inspector import Inspector
from flowdap.agent.repairs import Repairs
from flowdap.agent.threads import JobThread
from flowdap.edits import EditError
from flowdap.engines import imports
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

_UNWIND_SECONDS = 1
_STUCK = (
    "The cancelled evaluation is waiting in native code, which cannot be interrupted there. "
    "Its thread stays where it is until that returns."
)


class Answerer:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._inspector = Inspector(agent)
        self._repairs = Repairs(agent, self._inspector)
        self._running: dict[int, Running] = {}

    def handle(self, message: object) -> None:
        match message:
            case messages.Ask(identifier, question):
                running = self._running[identifier] = Running()
                errand = partial(self._answer, identifier, question, running)
                thread = self._thread_for(question)
                if not (thread and self._agent.traffic.post(thread, partial(errand, thread))):
                    cpython.run_in_background(errand)
            case messages.Cancel(identifier) if cancelled := self._running.get(identifier):
                cancelled.cancel()
                cpython.run_in_background(partial(self._report_if_stuck, identifier))
            case messages.Forget():
                self._inspector.forget()
                self._repairs.forget_finished_calls()

    def _report_if_stuck(self, identifier: int) -> None:
        time.sleep(_UNWIND_SECONDS)
        if identifier in self._running:
            self._agent.send(messages.Notice(_STUCK))

    def _thread_for(self, question: messages.Question) -> JobThread | None:
        """Locks, thread-local values and task contexts all belong to the stopped thread."""
        match question:
            case (
                messages.Evaluate(handle)
                | messages.SetVariable(handle)
                | messages.Decide(handle)
                | messages.MarkRow(handle)
                | messages.CaptureCall(handle)
            ):
                return self._inspector.thread_for(handle, runs_code=True)
            case messages.GetVariables(handle):
                return self._inspector.thread_for(handle, runs_code=False)
        return None

    def _answer(
        self,
        identifier: int,
        question: messages.Question,
        running: Running,
        thread: JobThread | None = None,
    ) -> None:
        try:
            answer = messages.Answer(identifier, running.run(partial(self._dispatch, question)))
        except Cancelled:
            answer = messages.Answer(identifier, error="cancelled")
        except (Refusal, EditError) as refusal:
            answer = messages.Answer(identifier, error=str(refusal))
        except BaseException as error:  # `exit()` at the console must not end the worker
            answer = messages.Answer(identifier, error=values.describe_error(error))
        del self._running[identifier]
        if thread:
            thread.is_on_errand = False
        self._agent.send(answer)

    def _dispatch(self, question: messages.Question) -> object:
        inspector, repairs, fixes = self._inspector, self._repairs, self._agent.fixes
        answerers: dict[type, Callable[..., object]] = {
            messages.GetStack: inspector.stack,
            messages.GetScopes: inspector.scopes,
            messages.GetVariables: inspector.variables,
            messages.GetTable: partial(page_of, inspector),
            messages.SetVariable: inspector.set_variable,
            messages.Evaluate: inspector.evaluate,
            messages.Complete: inspector.complete,
            messages.FindWatch: inspector.find_watch,
            messages.MarkRow: inspector.mark_row,
            messages.Decide: repairs.decide,
            messages.RetryFailure: repairs.retry_failure,
            messages.CaptureCall: repairs.capture_call,
            messages.RunOnOperators: repairs.run_on_operators,
            messages.PrepareEdits: fixes.prepare,
            messages.CommitEdits: fixes.commit,
            messages.CompareImports: imports.compare,
            messages.Export: fixes.export,
        }
        return answerers[type(question)](*question)
