"""Which statement gives a name its value."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

Def = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Def | ast.ClassDef | ast.Lambda
Position = tuple[int, int]


class Binding(NamedTuple):
    since: Position
    to: ast.AST | str | None
    """An expression, a definition or a parameter; an import's dotted name; or nothing known."""


def end_of(node: ast.AST) -> Position:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.calls: list[ast.Call] = []
        self.definitions: list[Def | ast.ClassDef] = []
        self.starred: list[str] = []
        """The modules of each `import *`."""
        self._scopes: dict[ast.AST, ast.AST] = {}
        self._bindings: dict[tuple[ast.AST, str], list[Binding]] = defaultdict(list)
        for node in ast.walk(tree):  # parents first
            scope = node if isinstance(node, Definition) else self._scopes.get(node, tree)
            outside = getattr(node, "decorator_list", ())
            for child in ast.iter_child_nodes(node):
                self.parents[child] = node
                self._scopes[child] = self._scopes[node] if child in outside else scope
            self._note(node)

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """The definitions that hold it, innermost first, and then the module."""
        while node in self._scopes:
            yield (node := self._scopes[node])

    def class_around(self, node: ast.AST) -> ast.ClassDef | None:
        return next((each for each in self.around(node) if isinstance(each, ast.ClassDef)), None)

    def lookup(self, name: ast.Name) -> list[Binding]:
        """Those that may be in force, the likeliest first."""
        for depth, scope in enumerate(self.around(name)):
            found = self.members(scope, name.id)
            if depth == 0:
                found = [each for each in found if each.since <= (name.lineno, name.col_offset)]
            if found and not (depth and isinstance(scope, ast.ClassDef)):
                return found
        return []

    def members(self, scope: ast.AST, name: str) -> list[Binding]:
        return sorted(self._bindings.get((scope, name), ()), key=lambda e: e.since, reverse=True)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Call():
                self.calls.append(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.definitions.append(node)
                self._bind(node, node.name, node)
            case ast.arg(name):
                self._bind(node, name, node)
            case ast.Import(names):
                for alias in names:
                    top = alias.name.partition(".")[0]
                    self._bind(node, alias.asname or top, alias.name if alias.asname else top)
            case ast.ImportFrom(module, names, level):
                prefix = "." * level + (f"{module}." if module else "")
                for alias in names:
                    self._bind(node, alias.asname or alias.name, prefix + alias.name)
                    self.starred += [prefix] if alias.name == "*" else []
            case ast.Name(name, ast.Store()):
                self._assign(node, self._scopes[node], name)
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                if owner := self.class_around(node):
                    self._assign(node, owner, name)

    def _bind(self, node: ast.AST, name: str, to: ast.AST | str) -> None:
        self._bindings[self._scopes[node], name].append(Binding(end_of(node), to))

    def _assign(self, target: ast.AST, scope: ast.AST, name: str) -> None:
        match statement := self.parents[target]:
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
                binding = Binding(end_of(statement), statement.value)
            case ast.withitem(made):
                binding = Binding(end_of(target), made)
            case ast.comprehension():  # its element comes before it
                whole = self.parents[statement]
                assert isinstance(whole, ast.expr)
                binding = Binding((whole.lineno, whole.col_offset), None)
            case _:
                binding = Binding(end_of(target), None)
        self._bindings[scope, name].append(binding)
