"""What the top level of a file and its class bodies define, and what depends on what."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple

from flowdap.edits import EditError, syntax
from flowdap.edits.syntax import Function

Kind = Literal["import", "constant", "function", "class", "other"]

_LEAVES = ast.Name, ast.Constant, ast.expr_context, ast.operator, ast.cmpop
_DEFINES = re.compile(r"\b(?:def|class|lambda)\b")
_MUTATORS = frozenset(
    "add append appendleft clear discard extend insert pop remove setdefault update".split()  # noqa: SIM905
)


class Statement(NamedTuple):
    node: ast.stmt
    kind: Kind
    owner: str
    """The qualified name of the class whose body it is in, if any."""
    names: tuple[str, ...]
    """What it binds, as `name` or `Class.name`."""
    main_only: bool


class Definition(NamedTuple):
    """A function, and where it stands."""

    node: Function
    qualname: str
    owner: str
    enclosing: tuple[Function, ...]
    statement: ast.stmt


def qualify(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name


class Outline:
    def __init__(self, path: str, source: str) -> None:
        self.path, self.lines = path, source.split("\n")
        self.tree = ast.parse(source, path)
        self.statements = list(_flatten(self.tree.body, "", main_only=False))
        self.functions: dict[str, Definition] = {}
        self.local_classes: set[str] = set()
        for statement in self.tree.body:
            self._collect(statement, "", (), statement)
        self.binders: dict[str, list[Statement]] = defaultdict(list)
        for each in self.statements:
            for name in each.names:
                self.binders[name].append(each)
        self.ripple = cache(self._ripple)

    def refusal(self, node: ast.stmt | ast.expr, reason: str) -> EditError:
        return EditError(f"{os.path.basename(self.path)}:{node.lineno}: {reason}")

    def lines_of(self, node: ast.stmt | ast.expr) -> list[str]:
        return self.lines[node.lineno - 1 : node.end_lineno]

    @cached_property
    def imports(self) -> list[tuple[str, ast.stmt]]:
        """Each name that the top level imports, also in a `try`, with an import of it alone."""
        found = []
        for each in self.statements:
            inner = each.node.body if isinstance(each.node, ast.Try) else None
            for one in _flatten(inner, each.owner, each.main_only) if inner else [each]:
                if one.kind == "import":
                    found.append((one.names[0], one.node))
        return found

    def resolve(self, owner: str, name: str) -> str:
        """What `name` means in the body of a class."""
        in_class = qualify(owner, syntax.root(name)) in self.binders
        return qualify(owner, name) if in_class else name

    def reads(self, owner: str, *nodes: ast.AST) -> set[str]:
        names = syntax.reads(*nodes)
        return names | {self.resolve(owner, name) for name in names}

    def is_state(self, name: str) -> bool:
        """Whether its one definition may not be the whole story of its value."""
        return name in self.state or len(self.binders.get(name, ())) > 1

    def _ripple(self, changed: frozenset[str]) -> frozenset[str]:
        """`changed` and the constants made from them. Refuses if anything else was."""
        stale = set(changed)
        for each in self.statements if stale else ():
            # Defaults are brought up to date with their functions.
            parts = (
                getattr(each.node, "decorator_list", []) if each.kind == "function" else [each.node]
            )
            used = self.reads(each.owner, *parts) & stale
            if not used or stale.issuperset(each.names or [""]) or _is_print(each.node):
                continue
            if each.kind != "constant" or any(map(self.is_state, each.names)):
                raise self.refusal(
                    each.node,
                    f"this used the old {min(used)}, and top-level code never runs again. "
                    "Give the new value a new name, and use that in the UDF",
                )
            stale.update(each.names)
        return frozenset(stale)

    @cached_property
    def state(self) -> set[str | None]:
        return set(changed_in_place(self.tree))

    @cached_property
    def handled(self) -> set[str]:
        """The names that top-level code has had its hands on, and may have changed in place."""
        return syntax.reads(*(each.node for each in self.statements if each.kind == "other"))

    def _collect(
        self, node: ast.AST, owner: str, enclosing: tuple[Function, ...], statement: ast.stmt
    ) -> None:
        statement = node if isinstance(node, ast.stmt) else statement
        if node is statement and not any(map(_DEFINES.search, self.lines_of(statement))):
            return  # far quicker than to walk it
        inner, inside = owner, []
        if isinstance(node, Function):
            qualname = qualify(owner, getattr(node, "name", "<lambda>"))
            definition = Definition(node, qualname, owner, enclosing, statement)
            self.functions[syntax.place(node)] = definition
            text = "\n".join(self.lines[syntax.first_line(node) - 1 : node.end_lineno])
            if len(_DEFINES.findall(text)) == 1:  # its own keyword
                return
            inner, inside = f"{qualname}.<locals>", syntax.body(node)
        elif isinstance(node, ast.ClassDef):
            inner, inside = qualify(owner, node.name), [*node.body]
            if owner.endswith("<locals>"):
                self.local_classes.add(inner)
                self.statements += _flatten([node], owner, main_only=False)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, _LEAVES):
                continue
            if child not in inside:
                self._collect(child, owner, enclosing, statement)
            elif isinstance(node, Function):
                self._collect(child, inner, (*enclosing, node), statement)
            else:
                self._collect(child, inner, enclosing, statement)


def _flatten(
    body: list[ast.stmt], owner: str, main_only: bool, has_fields: bool = False
) -> Iterator[Statement]:
    def entry(node: ast.stmt, kind: Kind) -> Statement:
        names = tuple(qualify(owner, name) for name in sorted(syntax.stores(node)))
        return Statement(node, kind, owner, names, main_only)

    for node in body:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.If(ast.Name("TYPE_CHECKING"), _, []):
                pass
            case ast.If(test, inner, []) if ast.unparse(test) == "__name__ == '__main__'":
                yield from _flatten(inner, owner, main_only=True)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases) if not owner:
                for alias in aliases:
                    yield entry(_copy(node, names=[alias]), "import")
            case ast.Try() if not owner and _is_optional_import(node):
                yield entry(node, "constant")
            case ast.FunctionDef(name, ast.arguments(defaults=[], kw_defaults=[]), _, []):
                yield Statement(node, "function", owner, (qualify(owner, name),), main_only)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield entry(node, "function")
            case ast.ClassDef(name):
                yield entry(_copy(node, body=[], whole=node), "class")
                decorated = bool(node.decorator_list)
                yield from _flatten(node.body, qualify(owner, name), main_only, decorated)
            case ast.AnnAssign(_, hint) if has_fields and "ClassVar" not in ast.unparse(hint):
                yield entry(node, "other")
            case ast.Assign([ast.Name("__slots__")]):
                yield entry(node, "other")
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                plain = all(isinstance(e, ast.Name) for e in getattr(target, "elts", [target]))
                yield entry(node, "constant" if plain and syntax.is_pure(value) else "other")
            case _:
                yield entry(node, "other")


def _is_optional_import(node: ast.Try) -> bool:
    """Whether it only imports, and defines stand-ins and flags."""
    fallbacks = [each for handler in node.handlers for each in handler.body]
    parts = [*node.body, *fallbacks, *node.orelse, *node.finalbody]
    inside = list(_flatten([e for e in parts if not isinstance(e, ast.Raise)], "", False))
    kinds = {each.kind for each in inside}
    is_named = all(each.names != ("*",) for each in inside)
    return is_named and "import" in kinds and kinds <= {"import", "constant", "function"}


def _copy(node: ast.stmt, **changes: object) -> ast.stmt:
    copy = type(node).__new__(type(node))
    vars(copy).update(vars(node), **changes)
    return copy


def changed_in_place(tree: ast.AST) -> Iterator[str | None]:
    for node in ast.walk(tree):
        match node:
            case ast.Global(names):
                yield from names
            case ast.Subscript(value, _, ast.Store() | ast.Del()):
                yield syntax.dotted(value)
            case ast.Attribute(ctx=ast.Store()):
                yield syntax.dotted(node)
            case ast.Call(ast.Attribute(value, method)) if method in _MUTATORS:
                yield syntax.dotted(value)


def _is_print(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("print"), arguments)):
            return all(map(syntax.is_pure, arguments))
    return False
