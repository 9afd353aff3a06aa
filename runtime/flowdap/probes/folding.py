"""Takes out of a generated test what is known already, so that no row pays for it."""

import ast
from collections.abc import Collection, Iterable
from functools import lru_cache

_SYNONYMS = {"_type": "type", "_dict": "dict", "_scalars": "SCALARS"}
"""A plan's names, and a saver's for the same things."""

_ALWAYS = {"not ()", "_absent is _absent"}
"""What is left of a plan's tests for further arguments, where a call brings none."""


@lru_cache(maxsize=256)
def both(first: str, second: str) -> str:
    """As true as `first and second`. Neither may have effects."""
    given = ast.parse(first, mode="eval").body
    is_and = isinstance(given, ast.BoolOp) and isinstance(given.op, ast.And)
    known = _ALWAYS | set(map(_spelling, given.values if is_and else [given]))  # type: ignore[attr-defined]
    rest = _without(ast.parse(second, mode="eval").body, known)
    return first if rest is None else f"({first}) and ({ast.unparse(rest)})"


def of_scalars(test: str, names: Iterable[str]) -> str:
    """As true as `test`, where those names are sure to be scalars."""
    known = {f"type({name}) in {kinds}" for name in names for kinds in ("SCALARS", "READABLE")}
    rest = _without(ast.parse(test, mode="eval").body, known)
    return "True" if rest is None else ast.unparse(rest)


def _without(test: ast.expr, known: Collection[str]) -> ast.expr | None:
    """None if it is sure to be true."""
    if not isinstance(test, ast.BoolOp):
        return None if _spelling(test) in known else test
    parts = [_without(each, known) for each in test.values]
    if isinstance(test.op, ast.Or) and None in parts:
        return None
    left = [each for each in parts if each is not None]
    return ast.BoolOp(test.op, left) if len(left) > 1 else next(iter(left), None)


def _spelling(test: ast.expr) -> str:
    copy = ast.parse(ast.unparse(test), mode="eval")
    for node in ast.walk(copy):
        if isinstance(node, ast.Name):
            node.id = _SYNONYMS.get(node.id, node.id)
    return ast.unparse(copy)
