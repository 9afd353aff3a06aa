"""A frame as the user sees it: its place, its scopes, and Python run in it."""

import builtins
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from types import CodeType, FrameType
from typing import Any

from flowdap import cpython, values
from flowdap.agent.calls import Call, find_call
from flowdap.agent.gate import is_gate
from flowdap.agent.threads import JobThread
from flowdap.callables import Anatomy, cells_of
from flowdap.probes import expressions
from flowdap.values.children import children_of

Variable = tuple[str, object, Callable[[object], None] | None]
"""A name, its value, and how to assign it."""


_OUTSIDE_ITS_CODE = {
    None: "before its next row",
    "error": "failed outside its own code",
    "returned": "has returned",
}


class View:
    """Variables that Python can be run on. Subclasses say where they come from."""

    def __init__(self, code: CodeType, globals: dict[str, Any], call: Call | None) -> None:
        self.code = code
        self.name = code.co_name
        self.line = code.co_firstlineno
        self.globals = globals
        self.call = call
        self.thread: JobThread | None = None
        self.evidence: Mapping[str, object] = {}
        self.extras: dict[str, object] = {}
        """Names of our own, for the expressions that are run here."""
        self._variables_here: dict[str, object] = {}

    @property
    def locals(self) -> Mapping[str, object]:
        return self._variables_here

    def assign(self, name: str, value: object) -> None:
        """Assigns the variable that the code here would read by that name."""
        if name == expressions.ROW and self.call and self._row_is_the_input():
            self.call.replace_row(value)
            if not expressions.has_own_row(self.code):
                return
        is_local = name in self.locals or name in expressions.local_names(self.code)
        if self.locals is self.globals or (name in self.globals and not is_local):
            self.globals[name] = value
        else:
            self._assign_local(name, value)

    def _assign_local(self, name: str, value: object) -> None:
        self._variables_here[name] = value

    def _row_is_the_input(self) -> bool:
        if not expressions.has_own_row(self.code):
            return True
        return self.call is not None and self.locals.get(expressions.ROW, self) is self.call.row

    def namespace(self) -> Mapping[str, object]:
        means_the_input = self.call and not expressions.has_own_row(self.code)
        row = {expressions.ROW: self.call.row} if self.call and means_the_input else {}
        module = expressions.module_globals(self.globals)
        return ChainMap(
            dict(self.locals), row, self.globals, module, dict(self.evidence), self.extras
        )

    def run(self, source: str) -> tuple[bool, object]:
        """Runs statements. If the last is an expression, returns True and its value."""
        statements, last = expressions.compile_statements(source, self.code)
        names = {*statements.co_names, *(last.co_names if last else ())}
        expressions.borrow_globals(self.globals, names - self.namespace().keys())
        # One flat namespace, because a comprehension cannot see the `locals` of `exec`.
        before = {"__builtins__": builtins, **self.namespace()}
        is_module = self.locals is self.globals and self.call is None and not self.evidence
        namespace = self.globals if is_module else dict(before)
        try:
            exec(statements, namespace)
            return (False, None) if last is None else (True, eval(last, namespace))
        finally:
            for name, value in () if is_module else list(namespace.items()):
                if name not in before or before[name] is not value:
                    self.assign(name, value)

    def repairing(self) -> AbstractContextManager[None]:
        """What the user changes in the row meanwhile is kept for a retry."""
        return self.call.notes.input.repairing() if self.call else nullcontext()

    def local_variables(self) -> Iterable[Variable]:
        if "returned" in self.evidence:
            yield "(returned)", self.evidence["returned"], None
        yield from self._variables(self.locals, self.assign)

    def global_variables(self) -> Iterable[Variable]:
        return self._variables(self.globals, self.globals.__setitem__)

    def row_variables(self) -> Iterable[Variable]:
        assert self.call is not None
        call = self.call
        if call.tap:
            yield expressions.ROW, call.row, None
            yield "drawn", call.tap.drawn, None
        else:
            yield expressions.ROW, call.as_row(call.notes.input.as_arrived()), call.replace_row
        yield "position", call.position, None
        if locate := call.route.udf.locate:
            yield from ((name, value, None) for name, value in locate().items())

    def state_variables(self) -> Iterable[Variable]:
        assert self.call is not None
        anatomy = self.call.route.anatomy
        yield from _state_of(anatomy)
        if attributes := children_of(anatomy.operator, values.Budget()):
            yield from ((each.name, each.value, each.assign) for each in attributes.named())

    @staticmethod
    def _variables(
        scope: Mapping[str, Any], assign: Callable[[str, object], None]
    ) -> Iterable[Variable]:
        for name, value in list(scope.items()):
            if str(name).isidentifier() and not (name.startswith("__") and name.endswith("__")):
                yield name, value, partial(assign, name)


class FrameView(View):
    def __init__(self, thread: JobThread, frame: FrameType, line: int, call: Call | None) -> None:
        super().__init__(frame.f_code, frame.f_globals, call)
        self.thread, self.evidence = thread, thread.evidence
        self.frame = frame
        self.line = line

    @property
    def locals(self) -> Mapping[str, object]:
        return self.frame.f_locals

    def _assign_local(self, name: str, value: object) -> None:
        cpython.set_local(self.frame, name, value)


class OperatorView(View):
    """A UDF outside any frame of its own: its `self`, its closure and its module."""

    def __init__(self, anatomy: Anatomy, call: Call | None) -> None:
        super().__init__(anatomy.entry.__code__, anatomy.entry.__globals__, call)
        state = list(_state_of(anatomy))
        self._setters = {name: assign for name, _, assign in state}
        self._variables_here = {name: value for name, value, _ in state}
        if call:
            arguments = call.by_name((call.args, call.kwargs))
            self._variables_here |= arguments
            self._setters |= {name: None for name in arguments if name != expressions.ROW}

    def _assign_local(self, name: str, value: object) -> None:
        if name in self._setters:
            if (assign := self._setters[name]) is None:
                raise NameError(f"{name} cannot be assigned outside the UDF's own frame")
            assign(value)
        elif name != expressions.ROW and name not in expressions.local_names(self.code):
            self.globals[name] = value  # with no frame, nowhere else would the UDF find it
            return
        super()._assign_local(name, value)


def views_of(
    thread: JobThread, stack: list[FrameType], is_shown: Callable[[CodeType], bool]
) -> list[View]:
    if left := thread.post_mortem:
        return [FrameView(thread, frame, line, find_call(stack)) for frame, line in left]
    if stack and is_gate(stack[0]):
        return list(_before_next_row(thread, Call(stack[0])))
    return [
        FrameView(
            thread, frame, frame.f_lineno or frame.f_code.co_firstlineno, find_call(stack[index:])
        )
        for index, frame in enumerate(stack)
        if is_shown(frame.f_code)
    ]


def _before_next_row(thread: JobThread, call: Call) -> Iterable[View]:
    """A thread that waits at the gate is shown at the head of the UDF that it is about to call."""
    if call.route.anatomy.entry:
        view = OperatorView(call.route.anatomy, call)
        view.thread, view.evidence = thread, thread.evidence
        when = _OUTSIDE_ITS_CODE[next(iter(thread.evidence), None)]
        view.name = f"{call.route.udf.name} ({when})"
        yield view


def _state_of(anatomy: Anatomy) -> Iterable[Variable]:
    if anatomy.entry is None:
        return
    code = anatomy.entry.__code__
    bound = zip(code.co_varnames[: code.co_argcount], anatomy.leading, strict=False)
    yield from ((name, value, None) for name, value in (*bound, *anatomy.keywords))
    for name, cell in cells_of(anatomy.entry).items():
        with suppress(ValueError):  # an empty cell
            if name != "__class__":
                yield name, cell.cell_contents, partial(setattr, cell, "cell_contents")
