"""Comparisons of a row's fields with literals, and which of them no scalar can satisfy together."""

import ast
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from flowdap.probes.usage import Access, Path

_TESTS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda value, among: value in among,
    ast.NotIn: lambda value, among: value not in among,
}
_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.Eq,
    ast.NotEq: ast.NotEq,
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
}


class Comparison(NamedTuple):
    field: tuple[tuple[bool, object], ...]
    """The way to it from the row: for each step, whether it is an attribute, and its name."""
    op: type[ast.cmpop]
    literal: Any

    def excludes(self, other: "Comparison") -> bool:
        with suppress(TypeError):
            return self.field == other.field and (
                self._leaves_no_room(other) or other._leaves_no_room(self)
            )
        return False

    def _leaves_no_room(self, other: "Comparison") -> bool:
        if self.op in (ast.Eq, ast.In):
            candidates = [self.literal] if self.op is ast.Eq else self.literal
            return not any(_TESTS[other.op](each, other.literal) for each in candidates)
        if self.op in (ast.Lt, ast.LtE) and other.op in (ast.Gt, ast.GtE):
            may_meet = (self.op, other.op) == (ast.LtE, ast.GtE)
            return bool(self.literal < other.literal if may_meet else self.literal <= other.literal)
        return False


def implied_by(test: ast.expr, row: str) -> Iterator[Comparison]:
    """Those that hold whenever the test is true. `row` is what it calls the row."""
    match test:
        case ast.BoolOp(ast.And(), values):
            for each in values:
                yield from implied_by(each, row)
        case ast.Compare(left, ops, comparators):
            for a, op, b in zip([left, *comparators], ops, comparators, strict=False):
                yield from _compared(a, type(op), b, row)
                if type(op) in _MIRRORED:
                    yield from _compared(b, _MIRRORED[type(op)], a, row)


def as_path(node: ast.AST) -> tuple[str, Path] | None:
    """The variable that an expression such as `row["a"].b` starts from, and its steps."""
    match node:
        case ast.Name(id=name):
            return name, ()
        case ast.Subscript(value=owner, slice=ast.Constant(value=key)):
            access = Access("item", key)
        case ast.Attribute(value=owner, attr=key) if not key.startswith("__"):
            access = Access("attribute", key)
        case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(key)], []):
            access = Access("get", key)
        case _:
            return None
    found = as_path(owner)
    return found and (found[0], (*found[1], access))


def _compared(
    subject: ast.expr, op: type[ast.cmpop], other: ast.expr, row: str
) -> Iterator[Comparison]:
    found = as_path(subject)
    if found and found[0] == row and op in _TESTS:
        with suppress(ValueError, TypeError):
            literal = ast.literal_eval(other)
            # `in` a string looks for a part of it.
            if op not in (ast.In, ast.NotIn) or isinstance(literal, tuple | list | set):
                field = tuple((each.kind == "attribute", each.key) for each in found[1])
                yield Comparison(field, op, literal)
