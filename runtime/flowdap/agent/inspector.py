"""Stacks, variables and evaluations, in the shapes that DAP gives them."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from flowdap import origins, values
from flowdap.agent.errands import Refusal, cancellable, printing_to
from flowdap.agent.threads import JobThread
from flowdap.agent.views import Variable, View, views_of
from flowdap.probes import expressions
from flowdap.values.children import Child, children_of
from flowdap.values.completion import complete
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

MAX_PAGE = 1000
UNPAGED = 300
"""How many items a client that does not page gets at a time, before one that holds the rest."""
_SETTLE_SECONDS = 0.05

Json = dict[str, Any]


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


def _path_of(name: str, scope: _Scope) -> str | None:
    return name if scope.names_evaluate and name.isidentifier() else None


class Inspector:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._numbers = itertools.count(1)
        self._handles: dict[int, View | _Scope | _Value] = {}

    def forget(self) -> None:
        self._handles.clear()

    def thread_for(self, handle: int, *, runs_code: bool) -> JobThread | None:
        """The thread that has to do the work, where it matters which."""
        target = self._handles.get(handle)
        if target and (runs_code or (isinstance(target, _Scope) and target.needs_own_thread)):
            return (target if isinstance(target, View) else target.view).thread
        return None

    def complete(self, frame: int, text: str) -> list[Json]:
        length, found = complete(text, self.view(frame).namespace(), values.Budget())
        return [{"label": label, "type": kind, "length": length} for label, kind in found]

    def mark_row(self, frame: int, term: int, key: str | None) -> str | None:
        return self._agent.get_spans().mark(self.view(frame), term, key)

    def find_watch(self, handle: int, name: str) -> messages.Watch:
        target = self._handles.get(handle)
        view = self.view(handle) if isinstance(target, View) else self._container(handle).view
        route = view.call.route if view.call else None
        operator = route.anatomy.operator if route else None
        holder, _, attribute = name.rpartition(".")
        match target:
            case View() if holder:
                is_attribute = view.locals.get(holder, view) is operator
            case _Value(_, value):
                is_attribute = value is operator
            case _Scope(_, variables) if variables == view.state_variables:
                is_attribute = name not in expressions.local_names(view.code)
            case _:
                is_attribute = False
        if is_attribute and route and operator is not None:
            return messages.Watch(attribute, route.udf.name)
        if not isinstance(target, _Value) and name in expressions.local_names(view.code):
            path = self._agent.place_of(view.code, view.line).path
            return messages.Watch(name, view.code.co_qualname, path)
        raise Refusal("Only a function's local, or an attribute of the operator, can be watched.")

    def stack(self, number: int) -> list[Json]:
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
                "place": self._agent.place_of(view.code, view.line),
                "udf": view.call and view.call.route.udf.name,
                "isLibrary": not origins.is_users(view.code.co_filename),
            }
            for view in views
        ]

    def scopes(self, frame: int) -> list[Json]:
        view = self.view(frame)
        scopes = {"Locals": _Scope(view, view.local_variables)}
        if view.call:
            scopes["Row"] = _Scope(view, view.row_variables, False, needs_own_thread=True)
            scopes["State"] = _Scope(view, view.state_variables, False)
            if (spans := self._agent.spans) and (known := list(spans.known_in(view))):
                upstream = [(name, value, None) for name, value in known]
                scopes["Upstream"] = _Scope(view, upstream.copy, False)
        scopes["Globals"] = _Scope(view, view.global_variables)
        return [
            {"name": name, "variablesReference": self._remember(scope), "expensive": False}
            for name, scope in scopes.items()
        ]

    def variables(self, handle: int, only: str | None, start: int, limit: int | None) -> list[Json]:
        container, budget = self._container(handle), values.Budget()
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
    ) -> tuple[list[Child], _Value | None]:
        """With whole paths. Also the remainder, if the client does not page and there is one."""
        size = min(limit or MAX_PAGE, MAX_PAGE)
        if isinstance(container, _Scope):
            named = [
                Child(name, value, _path_of(name, container), assign)
                for name, value, assign in container.variables()
            ]
            return ([] if only == "indexed" else named[start : start + size]), None
        children = children_of(container.value, budget)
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

    def set_variable(self, handle: int, name: str, expression: str) -> Json:
        container, budget = self._container(handle), values.Budget()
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
        has_value, value = self.run(container.view, expression)
        if not has_value:
            raise Refusal(f"{expression!r} is not an expression")
        with container.view.repairing():
            cancellable(partial(child.assign, value))
        return self._describe(container.view, value, child.path, values.Budget())

    def evaluate(self, frame: int, source: str, in_console: bool) -> Json:
        view = self.view(frame)
        has_value, value = self.run(view, source)
        if not has_value:
            return {"result": "", "variablesReference": 0}
        path = source.strip() if source.strip().isidentifier() else None
        described = self._describe(view, value, path, values.Budget(), detailed=in_console)
        return {"result": described.pop("value"), **described}

    def run(self, view: View, source: str) -> tuple[bool, object]:
        self._agent.void_proofs()
        if view.call and ("at(" in source or "ever(" in source):
            source = self._agent.get_spans().for_console(view, source)
        diverting = printing_to(lambda text: self._agent.send(messages.Printed(text)))
        with diverting as printed, view.repairing():
            has_value, value = cancellable(partial(view.run, source))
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
        if children := children_of(value, budget):
            described["variablesReference"] = self._remember(_Value(view, value, path))
            if children.count:
                described["indexedVariables"] = min(children.count, 2**31 - 1)
        return described

    def _remember(self, target: View | _Scope | _Value) -> int:
        number = next(self._numbers)
        self._handles[number] = target
        return number

    def view(self, handle: int) -> View:
        if isinstance(view := self._handles.get(handle), View):
            return view
        raise Refusal("that frame is gone")

    def value(self, handle: int) -> object:
        if isinstance(container := self._container(handle), _Scope):
            raise Refusal("that is a scope, not a value")
        return container.value

    def _container(self, handle: int) -> _Scope | _Value:
        if isinstance(container := self._handles.get(handle), _Scope | _Value):
            return container
        raise Refusal("that variable is gone")
