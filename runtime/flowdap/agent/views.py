"""A frame as the user sees it: its place, its scopes, and Python run in it."""

import ast
import builtins
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FrameType
from typing import Any

from flowdap import cpython, origins
from flowdap.agent import gate
from flowdap.agent.threads import JobThread
from flowdap.probes import expressions

Variable = tuple[str, object, Callable[[object], None] | None]
"""A name, its value, and how to assign it."""


class View:
    def __init__(self, thread: JobThread, frame: FrameType, callers: list[FrameType]) -> None:
        self.thread = thread
        self.frame = frame
        self.code: CodeType = frame.f_code
        self.name = self.code.co_name
        self.line = frame.f_lineno or self.code.co_firstlineno
        self.globals = frame.f_globals
        self.call = gate.find_call([frame, *callers])

    @property
    def locals(self) -> Mapping[str, object]:
        return self.frame.f_locals

    def assign(self, name: str, value: object) -> None:
        """Assigns the variable that the code here would read by that name."""
        is_local = name in self.locals or name in expressions.local_names(self.code)
        if self.locals is self.globals or (name in self.globals and not is_local):
            self.globals[name] = value
        else:
            cpython.set_local(self.frame, name, value)

    def namespace(self) -> Mapping[str, object]:
        means_the_input = self.call and not expressions.has_own_row(self.code)
        row = {expressions.ROW: self.call.row} if self.call and means_the_input else {}
        module = expressions.module_globals(self.globals)
        return ChainMap(dict(self.locals), row, self.globals, module)

    def run(self, source: str) -> tuple[bool, object]:
        """Runs statements. If the last is an expression, returns True and its value."""
        tree = expressions.mangle(expressions.parse_statements(source), self.code)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        # One flat namespace, because a comprehension cannot see the `locals` of `exec`.
        before = {"__builtins__": builtins, **self.namespace()}
        is_module = self.locals is self.globals and self.call is None
        namespace = self.globals if is_module else dict(before)
        try:
            exec(expressions.compile_quietly(tree, "exec"), namespace)
            if not isinstance(last, ast.Expr):
                return False, None
            code = expressions.compile_quietly(ast.Expression(last.value), "eval")
            return True, eval(code, namespace)
        finally:
            for name, value in () if is_module else list(namespace.items()):
                if name not in before or before[name] is not value:
                    self.assign(name, value)

    def local_variables(self) -> Iterable[Variable]:
        return self._variables(self.locals, self.assign)

    def global_variables(self) -> Iterable[Variable]:
        return self._variables(self.globals, self.globals.__setitem__)

    def row_variables(self) -> Iterable[Variable]:
        assert self.call is not None
        yield expressions.ROW, self.call.row, None
        if self.call.seat is not None:
            yield "position", self.call.seat.rows + 1, None
        if locate := self.call.route.udf.locate:
            yield from ((name, value, None) for name, value in locate().items())

    def state_variables(self) -> Iterable[Variable]:
        assert self.call is not None
        anatomy = self.call.route.anatomy
        if anatomy.entry is None:
            return
        code = anatomy.entry.__code__
        bound = zip(code.co_varnames[: code.co_argcount], anatomy.leading, strict=False)
        yield from ((name, value, None) for name, value in (*bound, *anatomy.keywords))
        for name, cell in zip(code.co_freevars, anatomy.entry.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                if name != "__class__":
                    yield name, cell.cell_contents, partial(setattr, cell, "cell_contents")

    @staticmethod
    def _variables(
        scope: Mapping[str, Any], assign: Callable[[str, object], None]
    ) -> Iterable[Variable]:
        for name, value in list(scope.items()):
            if str(name).isidentifier() and not (name.startswith("__") and name.endswith("__")):
                yield name, value, partial(assign, name)


class NextRowView(View):
    """A thread that waits at the gate, shown at the head of the UDF that it is about to call."""

    def __init__(self, thread: JobThread, frame: FrameType) -> None:
        super().__init__(thread, frame, [])
        assert self.call is not None
        self._arguments = self.call.arguments
        self.name = f"{self.call.route.udf.name} (before its next row)"
        self.globals = {}
        if entry := self.call.route.anatomy.entry:
            self.code, self.globals = entry.__code__, entry.__globals__
            self.line = self.code.co_firstlineno

    @property
    def locals(self) -> Mapping[str, object]:
        return self._arguments

    def assign(self, name: str, value: object) -> None:
        if name in self._arguments:
            raise NameError(f"step into the call before you assign {name}")
        (self.globals if name in self.globals else self._arguments)[name] = value


def views_of(
    thread: JobThread, stack: list[FrameType], is_shown: Callable[[CodeType], bool]
) -> list[View]:
    if stack and gate.is_gate(stack[0]):
        view = NextRowView(thread, stack[0])
        return [] if origins.is_ours(view.code.co_filename) else [view]
    return [
        View(thread, frame, stack[index + 1 :])
        for index, frame in enumerate(stack)
        if is_shown(frame.f_code)
    ]
