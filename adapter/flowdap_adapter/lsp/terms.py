"""Writes the `ever(...)` and `at(...)` terms that a downstream condition would use for a line."""

import ast
import re
from collections.abc import Iterator

from flowdap_adapter.lsp.finding import FoundUdf
from flowdap_adapter.lsp.finding.scopes import Def

_LOOKS_LIKE_KEY = re.compile(r"(.*_)?(id|key|uuid)", re.IGNORECASE)
KEY_TO_FILL_IN = "KEY"

Function = Def | ast.Lambda


def terms_for(udf: FoundUdf, line: int, selected: str, word: str) -> list[str]:
    """`word` is under the cursor. No terms if the line is not the UDF's."""
    functions = [each for each in _nodes(udf.definition) if isinstance(each, Function)]
    around = [each for each in functions if _holds(each, line) and _is_for_rows(each)]
    if not around:
        return []
    # No term can look into a lambda that is inside the UDF.
    function = next((e for e in reversed(around) if not isinstance(e, ast.Lambda)), around[0])
    statements = (e for e in ast.walk(function) if isinstance(e, ast.stmt) and _holds(e, line))
    statement = max(statements, key=lambda each: each.lineno, default=function)
    if statement is function is not around[0] and not isinstance(function, ast.Lambda):
        statement = function.body[0]  # only the UDF's own heading stands for its return
    chosen = _expression(selected)
    test = getattr(statement, "test", None)
    value = chosen or _variable(function, statement, word)
    truth = chosen or (ast.unparse(test) if test and _is_harmless(test) else value)
    # With no line, a term is about the UDF's return.
    options = "" if statement is function else f", line={statement.lineno}"
    options += f", key={_key(around[0])}" if udf.needs_key else ""
    name = udf.name if udf.name.isidentifier() else repr(udf.name)
    return [f"ever({name}, {truth}{options})", f"at({name}, {value}{options})"]


def _nodes(node: ast.AST | None) -> Iterator[ast.AST]:
    return ast.walk(node) if node else iter(())


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _is_for_rows(function: Function) -> bool:
    return getattr(function, "name", None) != "__init__"


def _is_harmless(expression: ast.AST) -> bool:
    """A term's expression is evaluated once more than the program does."""
    effects = ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom, ast.Call
    return not any(isinstance(each, effects) for each in ast.walk(expression))


def _expression(selected: str) -> str | None:
    try:
        return ast.unparse(ast.parse(f"({selected})", mode="eval")) if selected.strip() else None
    except (SyntaxError, ValueError, RecursionError):
        return None


def _parameters(function: Function) -> list[str]:
    parameters = (each for each in ast.walk(function.args) if isinstance(each, ast.arg))
    return [each.arg for each in parameters if each.arg not in ("self", "cls")]


def _variable(function: Function, statement: ast.stmt | ast.Lambda, word: str) -> str:
    """A term looks just before its line runs, when what the line assigns may not exist yet."""
    last = function.end_lineno or 0 if statement is function else statement.lineno - 1
    stored = (e for e in _names(function) if isinstance(e.ctx, ast.Store) and e.lineno <= last)
    bound = {*_parameters(function), *(each.id for each in stored)}
    used = (each.id for each in _names(statement))
    return next((name for name in (word, *used) if name in bound), "row")


def _names(node: ast.AST) -> list[ast.Name]:
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return sorted(names, key=lambda each: (each.lineno, each.col_offset))


def _key(function: Function) -> str:
    """A parameter, or a field of one, that is named like an identifier."""
    parameters = _parameters(function)
    for name in filter(_LOOKS_LIKE_KEY.fullmatch, parameters):
        return name
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(owner), ast.Constant(str(field))) | ast.Attribute(
                ast.Name(owner), field
            ) if owner in parameters and _LOOKS_LIKE_KEY.fullmatch(field):
                return ast.unparse(node)
    return KEY_TO_FILL_IN
