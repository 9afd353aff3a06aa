"""`at(…)` and `ever(…)`: finding them in an expression, and what is left of it without them."""

import ast
from collections.abc import Callable, Collection, Iterator
from typing import Literal, NamedTuple

from flowdap.probes import expressions

NAMES = frozenset({"at", "ever"})
LOOK_UP = "__term__"
"""What a term is rewritten to call, with its id and any key."""

_USAGE = "(UDF, EXPR, line=N, key=EXPR, upstream_key=EXPR), of which the last three are optional"


class Spelling(NamedTuple):
    """A term as the user typed it."""

    kind: Literal["at", "ever"]
    udf: str
    expression: str
    line: int | None
    key: str | None
    upstream_key: str | None

    def __str__(self) -> str:
        options = {"line": self.line, "key": self.key}
        options["upstream_key"] = None if self.upstream_key == self.key else self.upstream_key
        given = (f"{name}={value}" for name, value in options.items() if value is not None)
        return f"{self.kind}({', '.join([self.udf, self.expression, *given])})"


def find(tree: ast.AST, names: Collection[str] = NAMES) -> Iterator[Spelling]:
    """`names` are those that the user's code has not taken. Raises SyntaxError."""
    return (_spell(node) for node in ast.walk(tree) if _is_term(node, names))


def rewrite(source: str, names: Collection[str], identify: Callable[[Spelling], str]) -> str:
    """Has each term call LOOK_UP, with the arguments that `identify` gives as source."""

    class Rewriter(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            if not _is_term(node, names):
                return self.generic_visit(node)
            return expressions.parse(f"{LOOK_UP}({identify(_spell(node))})")

    return ast.unparse(Rewriter().visit(ast.parse(source.strip())))


def local_part(condition: str, names: Collection[str]) -> str | None:
    """A test with no term in it that is true wherever the condition is. None if there is none."""

    def needed(node: ast.expr, is_negated: bool) -> ast.expr | None:
        if not any(_is_term(each, names) for each in ast.walk(node)):
            return ast.UnaryOp(ast.Not(), node) if is_negated else node
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return needed(operand, not is_negated)
            case ast.BoolOp(op, values):
                parts = [part for each in values if (part := needed(each, is_negated))]
                needs_all = isinstance(op, ast.And) != is_negated
                if parts and (needs_all or len(parts) == len(values)):
                    joined = ast.BoolOp(ast.And() if needs_all else ast.Or(), parts)
                    return joined if parts[1:] else parts[0]
        return None

    tree = expressions.parse(condition)
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(tree)):
        return None  # a name may stand for a term
    found = needed(tree, is_negated=False)
    return ast.unparse(found) if found else None


def _is_term(node: ast.AST, names: Collection[str]) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def _spell(call: ast.AST) -> Spelling:
    assert isinstance(call, ast.Call)
    kind: Literal["at", "ever"] = "at" if ast.unparse(call.func) == "at" else "ever"
    options = {each.arg: each.value for each in call.keywords}
    line, key, upstream_key = (options.pop(name, None) for name in ("line", "key", "upstream_key"))
    if len(call.args) != 2 or options or (upstream_key and not key):
        raise SyntaxError(f"{kind} takes {_USAGE}")
    udf, expression = call.args
    number = line.value if isinstance(line, ast.Constant) else None
    if line and not (type(number) is int and number > 0):
        raise SyntaxError(f"the line of {kind} must be a number, as in line=6")
    if any(_is_term(each, {kind}) for each in ast.walk(expression)):
        raise SyntaxError(f"{kind} cannot be used inside a term")
    is_quoted = isinstance(udf, ast.Constant) and isinstance(udf.value, str)
    return Spelling(
        kind,
        str(ast.literal_eval(udf)) if is_quoted else ast.unparse(udf),
        ast.unparse(expression),
        number if type(number) is int else None,
        ast.unparse(key) if key else None,
        ast.unparse(upstream_key or key) if key else None,
    )
