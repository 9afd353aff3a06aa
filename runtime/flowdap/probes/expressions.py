"""The Python that users type: conditions and log messages, and what their names mean in a frame."""

import ast
import builtins
import dis
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType
from typing import Any, TypeVar

from flowdap import udfs
from flowdap.probes import GENERATED_FILENAME, compile_quietly

ROW = "row"

MAX_LENGTH = 100_000

_Node = TypeVar("_Node", bound=ast.AST)


def parse(source: str) -> ast.expr:
    """Raises SyntaxError for anything that could not be evaluated."""
    tree: ast.Expression = _parse(source.strip(), "eval")
    return tree.body


def compile_statements(source: str, host: CodeType) -> tuple[CodeType, CodeType | None]:
    """The statements, and apart from them the last if it is an expression."""
    is_indented = source.lstrip("\r\n")[:1].isspace() and not source.isspace()
    tree = mangle(_parse(f"if 1:\n{source}" if is_indented else source, "exec"), host)
    body = tree.body[0].body + tree.body[1:] if is_indented else tree.body
    last = body.pop().value if body and isinstance(body[-1], ast.Expr) else None
    statements = compile_tree(ast.Module(body, []), "exec")
    return statements, last and compile_tree(ast.Expression(last), "eval")


def _parse(source: str, mode: str) -> Any:
    if len(source) > MAX_LENGTH:
        raise SyntaxError(f"longer than {MAX_LENGTH:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree: Any = ast.parse(source, GENERATED_FILENAME, mode)
        compile_quietly(tree, mode)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "nested too deeply") from None
    return tree


def compile_tree(tree: ast.Module | ast.Expression, mode: str) -> CodeType:
    return compile_quietly(ast.fix_missing_locations(tree), mode)


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def local_names(code: CodeType) -> tuple[str, ...]:
    """A function's variables, in the order of their slots."""
    return tuple(dict.fromkeys(code.co_varnames + code.co_cellvars)) + code.co_freevars


def has_own_row(code: CodeType) -> bool:
    """Whether `row` is a name that this code uses. A global that it never reads does not count."""
    if ROW in local_names(code):
        return True
    return ROW in code.co_names and any(
        each.argval == ROW and each.opname.endswith(("_GLOBAL", "_NAME"))
        for each in dis.get_instructions(code)
    )


def mangle(tree: _Node, code: CodeType) -> _Node:
    """Respells `self.__secret` in place, as the compiler did in the method that `code` is."""
    scopes = code.co_qualname.split(".")
    classes = [
        scope for scope, inner in pairwise(scopes) if "<" not in scope and inner != "<locals>"
    ]
    for node in ast.walk(tree) if classes else ():
        field = "attr" if isinstance(node, ast.Attribute) else "id"
        name = getattr(node, field, "")
        if name.startswith("__") and not name.endswith("__"):
            setattr(node, field, f"_{classes[-1].lstrip('_')}{name}")
    return tree


def module_globals(carried: dict[str, Any]) -> dict[str, Any]:
    """Those of the module that a function was written in, as far as it is loaded here.

    A function that was pickled by value brings only the globals that it uses.
    """
    return getattr(sys.modules.get(carried.get("__name__", "")), "__dict__", {})


def borrow_globals(carried: dict[str, Any], names: Iterable[str]) -> None:
    """A function that came by value gets those of the names that only the driver has."""
    if "__spec__" not in carried and udfs.debugger:
        lacking = set(names).difference(carried, vars(builtins), module_globals(carried), [ROW])
        udfs.debugger.lend_globals(carried, lacking)


def evaluate(
    source: str, frame: FrameType, find_row: Callable[[FrameType], object], /, **extras: object
) -> Any:
    """The value of an expression in a frame. `find_row` raises NameError outside a UDF."""
    code, names, means_the_input = _prepare(source, frame.f_code)
    if "__spec__" not in frame.f_globals:
        borrow_globals(frame.f_globals, names.difference(extras, local_names(frame.f_code)))
    scopes = module_globals(frame.f_globals), frame.f_globals, extras, frame.f_locals
    # One flat namespace, because a comprehension cannot see the `locals` of `eval`.
    namespace = {name: scope[name] for scope in scopes for name in names if name in scope}
    if means_the_input:
        try:
            namespace[ROW] = find_row(frame)
        except NameError:
            if ROW not in namespace:
                raise
    return eval(code, namespace)


@lru_cache(maxsize=256)
def _prepare(source: str, host: CodeType) -> tuple[CodeType, set[str], bool]:
    tree = mangle(parse(source), host)
    names = names_in(tree)
    means_the_input = ROW in names and not has_own_row(host)
    return compile_tree(ast.Expression(tree), "eval"), names, means_the_input
