"""Where in a source file a breakpoint can go."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

from flowdap.edits import syntax

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
_NUMBA_COMPILERS = frozenset({"jit", "njit", "vectorize", "guvectorize", "cfunc", "stencil"})


class Unbindable(Exception):
    """Says why, for the user."""


class Source:
    def __init__(self, content: bytes) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._tree = ast.parse(content)
                code = compile(self._tree, "<source>", "exec", dont_inherit=True)
        except SyntaxError as error:
            place = f" on line {error.lineno}" if error.lineno else ""
            raise Unbindable(f"The file has a syntax error{place}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise Unbindable(f"The file is not Python that compiles: {error}") from None
        self._lines = sorted(set(_lines_of(code)))

    def bind(self, line: int) -> int:
        """The line itself if it has code, else the start of its statement, else the next one."""
        around = list(_statements_around(self._tree, line))
        functions = [node for node in around if isinstance(node, _Function)]
        if any(line > each.lineno and self._is_compiled(each) for each in functions):
            raise Unbindable("numba compiles this function, so it has no Python lines to stop on.")
        first = line
        if around and line not in self._lines and not hasattr(around[-1], "body"):
            first = around[-1].lineno
        last = _last_line(functions[-1]) if functions else max(self._lines, default=0)
        found = next((each for each in self._lines if first <= each <= last), None)
        if found is None or line < 1:
            place = f"in {functions[-1].name}" if functions else "in this file"
            raise Unbindable(f"There is no code on line {line}, or after it {place}.")
        return found

    def bind_inside(self, line: int) -> int:
        """As `bind`, but a function's heading means its first statement."""
        for node in ast.walk(self._tree):
            if isinstance(node, _Function) and _span(node).start <= line < node.body[0].lineno:
                return self.bind(node.body[0].lineno)
        return self.bind(line)

    def reach_of_function(self, first_line: int) -> list[range]:
        """Its lines, and those of the functions and classes in the file that it names."""
        nodes = [node for node in ast.walk(self._tree) if isinstance(node, _Definition)]
        found: list[_Definition] = [
            node
            for node in nodes
            if _span(node).start == first_line and not isinstance(node, ast.ClassDef)
        ]
        for node in found:
            used = {getattr(each, "id", getattr(each, "attr", None)) for each in ast.walk(node)}
            found += (e for e in nodes if getattr(e, "name", "") in used and e not in found)
        spans = sorted(set(map(_span, found)), key=lambda each: (each.start, -each.stop))
        return [e for at, e in enumerate(spans) if all(e.stop > o.stop for o in spans[:at])]

    def bound_names(self, line: int) -> set[str]:
        """The file's globals, and the variables of the functions around the line."""
        around = (e for e in _statements_around(self._tree, line) if isinstance(e, _Function))
        top = (e for e in self._tree.body if not isinstance(e, ast.ClassDef))
        return syntax.stores(*top) | syntax.variables(around)

    def names(self) -> set[str]:
        """What functions and UDFs in the file may be called."""
        names = set()
        for node in ast.walk(self._tree):
            match node:
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    names.add(name)
                case ast.ClassDef(name, body=body):
                    methods = {each.name for each in body if isinstance(each, _Function)}
                    names |= {f"{name}.{method}" for method in methods}
                    names |= {name} if "__call__" in methods else set()
                case ast.keyword("name", ast.Constant(str(name))):
                    names.add(name)
                case ast.Lambda():
                    names.add(f"lambda_{node.lineno}")
        return names

    def _is_compiled(self, function: _Function) -> bool:
        decorators = (
            each.func if isinstance(each, ast.Call) else each for each in function.decorator_list
        )
        names = (ast.unparse(each).rpartition(".")[2] for each in decorators)
        return not _NUMBA_COMPILERS.isdisjoint(names) and any(
            isinstance(node, ast.Import | ast.ImportFrom) and "numba" in ast.unparse(node)
            for node in ast.walk(self._tree)
        )


parsed = lru_cache(maxsize=8)(Source)


def _span(node: _Definition) -> range:
    return range(syntax.first_line(node), (node.end_lineno or node.lineno) + 1)


def _statements_around(node: ast.AST, line: int) -> Iterator[ast.stmt]:
    """Outermost first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and child.lineno <= line <= _last_line(child):
            yield child
            yield from _statements_around(child, line)
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _statements_around(child, line)


def _last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_of(constant)
