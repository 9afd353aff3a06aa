"""Answers the coordinator's questions about stacks and values, away from the control thread."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from flowdap import cpython, origins, values
from flowdap.agent.errands import Cancelled, Running, printing_to
from flowdap.agent.threads import JobThread
from flowdap.agent.views import Variable, View, views_of
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

MAX_PAGE = 1000
UNPAGED = 300
"""How many items a client that does not page gets at a time, before one that holds the rest."""
_SETTLE_SECONDS = 0.05
_UNWIND_SECONDS = 1
_STUCK = (
    "The cancelled evaluation is waiting in native code, which cannot be interrupted there. "
    "Its thread stays where it is until that returns."
)

Json = dict[str, Any]


class Refusal(Exception):
    pass


class _Scope(NamedTuple):
    view: View
    variables: Callable[[], Iterable[Variable]]
    names_evaluate: bool = True
    needs_own_thread: bool = False


class _Value(NamedTuple):
    view: View
    value: object
    path: str | None
    skipped: int = 0


class Inspector:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._numbers = itertools.count(1)
        self._handles: dict[int, View | _Scope | _Value] = {}
        self._running: dict[int, Running] = {}

    def handle(self, message: object) -> None:
        match message:
            case messages.Ask(identifier, question):
                running = self._running[identifier] = Running()
                errand = partial(self._answer, identifier, question, running)
                # Locks, thread-local values and task contexts all belong to the stopped thread.
                thread = self._thread_for(question)
                if not (thread and self._agent.traffic.post(thread, partial(errand, thread))):
                    cpython.start_hidden_thread(errand)
            case messages.Cancel(identifier) if cancelled := self._running.get(identifier):
                cancelled.cancel()
                cpython.start_hidden_thread(partial(self._report_if_stuck, identifier))
            case messages.Forget():
                self._handles.clear()

    def _report_if_stuck(self, identifier: int) -> None:
        time.sleep(_UNWIND_SECONDS)
        if identifier in self._running:
            self._agent.send(messages.Notice(_STUCK))

    def _thread_for(self, question: messages.Question) -> JobThread | None:
        match question, self._handles.get(question[0] if question else 0):
            case messages.Evaluate(), View() as view:
                return view.thread
            case messages.SetVariable(), _Scope(view) | _Value(view):
                return view.thread
            case messages.GetVariables(), _Scope(view, needs_own_thread=True):
                return view.thread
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
        except Refusal as refusal:
            answer = messages.Answer(identifier, error=str(refusal))
        except BaseException as error:  # `exit()` at the console must not end the worker
            answer = messages.Answer(identifier, error=values.describe_error(error))
        del self._running[identifier]
        if thread:
            thread.is_on_errand = False
        self._agent.send(answer)

    def _dispatch(self, question: messages.Question) -> object:
        match question:
            case messages.GetStack(thread):
                return self._stack(thread)
            case messages.GetScopes(frame):
                return self._scopes(self._view(frame))
            case messages.GetVariables(handle, only, start, limit):
                return self._variables(self._container(handle), only, start, limit)
            case messages.SetVariable(handle, name, expression):
                return self._set_variable(self._container(handle), name, expression)
            case messages.Evaluate(frame, source, in_console):
                return self._evaluate(self._view(frame), source, in_console)
            case messages.Complete(frame, text):
                length, found = values.complete(
                    text, self._view(frame).namespace(), values.Budget()
                )
                return [{"label": label, "type": kind, "length": length} for label, kind in found]
        raise Refusal(f"unknown question {question!r}")

    def _stack(self, number: int) -> list[Json]:
        threads = self._agent.threads
        if (thread := threads.get(number)) is None:
            raise Refusal("that thread has ended")
        # A thread that is running Python is about to be held; one in native code is not.
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            is_held = thread.held_at is not None
            stack = list(threads.stack(threads.top_frame(thread)))
            views = views_of(thread, stack, self._agent.reactions.is_shown)
            if is_held or not views or time.monotonic() > deadline:
                break
            time.sleep(0.001)
        return [
            {
                "id": self._remember(view),
                "name": view.name,
                "path": self._agent.breakpoints.originals[view.code.co_filename],
                "line": view.line,
                "isLibrary": not origins.is_users(view.code.co_filename),
            }
            for view in views
        ]

    def _scopes(self, view: View) -> list[Json]:
        scopes = {"Locals": _Scope(view, view.local_variables)}
        if view.call:
            scopes["Row"] = _Scope(view, view.row_variables, False, needs_own_thread=True)
            scopes["State"] = _Scope(view, view.state_variables, False)
        scopes["Globals"] = _Scope(view, view.global_variables)
        return [
            {"name": name, "variablesReference": self._remember(scope), "expensive": False}
            for name, scope in scopes.items()
        ]

    def _variables(
        self, container: _Scope | _Value, only: str | None, start: int, limit: int | None
    ) -> list[Json]:
        budget = values.Budget()
        listed, rest = self._children(container, budget, only, start, limit)
        found = [
            {"name": child.name, **self._describe(container.view, child.value, child.path, budget)}
            | ({"evaluateName": child.path} if child.path else {})
            | ({} if child.assign else {"presentationHint": {"attributes": ["readOnly"]}})
            for child in listed
        ]
        if rest:
            found.append({"name": "more", "value": "…", "variablesReference": self._remember(rest)})
        return found

    def _children(
        self,
        container: _Scope | _Value,
        budget: values.Budget,
        only: str | None,
        start: int,
        limit: int | None,
    ) -> tuple[list[values.Child], _Value | None]:
        """With whole paths. Also the remainder, if the client does not page and there is one."""
        size = min(limit or MAX_PAGE, MAX_PAGE)
        if isinstance(container, _Scope):
            named = [
                values.Child(name, value, name if container.names_evaluate else None, assign)
                for name, value, assign in container.variables()
            ]
            return ([] if only == "indexed" else named[start : start + size]), None
        children = values.children_of(container.value, budget)
        if children is None:
            return [], None
        named = [] if only == "indexed" or container.skipped else children.named()
        listed, rest = named[start : start + size], None
        if only != "named":
            first = container.skipped + max(start - len(named), 0)
            wanted = size - len(listed) if limit else UNPAGED
            listed += children.page(first, wanted)
            if not limit and first + wanted < children.count:
                rest = container._replace(skipped=first + wanted)
        base = container.path
        return [
            each._replace(path=base and each.path and base + each.path) for each in listed
        ], rest

    def _set_variable(self, container: _Scope | _Value, name: str, expression: str) -> Json:
        budget = values.Budget()
        listed, _ = self._children(container, budget, "named", 0, None)
        if isinstance(container, _Value):
            whole = container._replace(skipped=0)
            start = int(name) if name.isdecimal() else 0
            listed += self._children(whole, budget, "indexed", start, MAX_PAGE)[0]
        child = next((each for each in listed if each.name == name), None)
        if child is None:
            raise Refusal(f"there is no {name} here")
        if child.assign is None:
            raise Refusal(f"{name} is read-only")
        has_value, value = self._run(container.view, expression)
        if not has_value:
            raise Refusal(f"{expression!r} is not an expression")
        child.assign(value)
        return self._describe(container.view, value, child.path, values.Budget())

    def _evaluate(self, view: View, source: str, in_console: bool) -> Json:
        has_value, value = self._run(view, source)
        if not has_value:
            return {"result": "", "variablesReference": 0}
        path = source.strip() if source.strip().isidentifier() else None
        described = self._describe(view, value, path, values.Budget(), detailed=in_console)
        return {"result": described.pop("value"), **described}

    def _run(self, view: View, source: str) -> tuple[bool, object]:
        self._agent.void_proofs()
        with printing_to(lambda text: self._agent.send(messages.Printed(text))) as printed:
            has_value, value = view.run(source)
        return has_value and not (printed and value is None), value

    def _describe(
        self,
        view: View,
        value: object,
        path: str | None,
        budget: values.Budget,
        detailed: bool = False,
    ) -> Json:
        described: Json = {
            "value": values.summarize(value, budget, detailed=detailed),
            "type": type(value).__name__,
            "variablesReference": 0,
        }
        if children := values.children_of(value, budget):
            described["variablesReference"] = self._remember(_Value(view, value, path))
            if children.count:
                described["indexedVariables"] = min(children.count, 2**31 - 1)
        return described

    def _remember(self, target: View | _Scope | _Value) -> int:
        number = next(self._numbers)
        self._handles[number] = target
        return number

    def _view(self, handle: int) -> View:
        if isinstance(view := self._handles.get(handle), View):
            return view
        raise Refusal("that frame is gone")

    def _container(self, handle: int) -> _Scope | _Value:
        if isinstance(container := self._handles.get(handle), _Scope | _Value):
            return container
        raise Refusal("that variable is gone")
