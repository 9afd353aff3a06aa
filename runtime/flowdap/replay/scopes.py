"""Which statements of a module or a function bind each name, read without running any."""

import ast
import copy
import sys
from collections import defaultdict
from collections.abc import Iterator

from flowdap.replay.places import Def

Import = ast.Import | ast.ImportFrom
Assignment = ast.Assign | ast.AnnAssign

_PURE_CALLS = frozenset(
    {"compile", "frozenset", "set", "tuple", "list", "dict", "range", "int", "float", "str"}
    | {"Decimal", "Fraction", "date", "datetime", "timedelta", "partial", "itemgetter"}
    | {"namedtuple", "NamedTuple", "Enum", "IntEnum", "TypeVar"}
)
_MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "setdefault", "sort", "reverse"}
    | {"pop", "popitem", "remove", "discard", "clear"}
)


class Scope:
    def __init__(self, owner: ast.Module | Def) -> None:
        self.bindings: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        """Each import is split, so that it brings in one name."""
        self.fallbacks: set[ast.stmt] = set()
        """Those in an `except` clause."""
        self.changed = set(_changed_names(owner))
        """Names whose first value is not the whole story."""
        if isinstance(owner, Def):
            self.changed |= {n.arg for n in ast.walk(owner.args) if isinstance(n, ast.arg)}
        for statement in owner.body:
            self._read(statement, is_fallback=False)

    def is_code(self, name: str) -> bool:
        """Whether the source alone decides its value: an import, a definition or a constant."""
        return self._is_code(name, frozenset())

    def _is_code(self, name: str, asking: frozenset[str]) -> bool:
        statements = self.bindings.get(name, [])
        if statements and all(isinstance(s, Import | Def | ast.ClassDef) for s in statements):
            return True
        match statements:
            case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
                is_open = name in self.changed or name in asking or _is_empty(value)
                return not is_open and self._is_constant(value, asking | {name})
        return False

    def _is_constant(self, node: ast.AST, asking: frozenset[str]) -> bool:
        parts = list(ast.iter_child_nodes(node))
        match node:
            case ast.Lambda():
                return True
            case ast.Name(name):
                imported = any(isinstance(s, Import) for s in self.bindings.get(name, []))
                is_type = name in _PURE_CALLS and name not in self.bindings
                return is_type or (not imported and self._is_code(name, asking))
            case ast.Attribute(ast.Name(owner), name):  # `re.ASCII`, but not `sys.argv`
                return owner in ("re", "math", "string")
            case ast.Call(function) if _is_pure(function):
                parts.remove(function)
            case ast.Call() | ast.Attribute():
                return False
        return all(self._is_constant(part, asking) for part in parts)

    def _read(self, node: ast.AST, is_fallback: bool) -> None:
        found: list[tuple[str, ast.stmt]] = []
        if isinstance(node, Import):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                found.append((alias.asname or alias.name.partition(".")[0], single))
        elif isinstance(node, Def | ast.ClassDef):
            found.append((node.name, node))
        elif isinstance(node, Assignment):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if node.value is not None:
                found += ((name, node) for target in targets for name in _stored(target))
        elif isinstance(node, ast.expr):  # the target of a `for`, a `with` or a `+=`
            self.changed.update(_stored(node))
        else:
            for child in ast.iter_child_nodes(node):
                self._read(child, is_fallback or isinstance(node, ast.ExceptHandler))
        for name, statement in found:
            self.bindings[name].append(statement)
            if is_fallback:
                self.fallbacks.add(statement)


def _is_pure(function: ast.expr) -> bool:
    *owners, name = ast.unparse(function).split(".")
    return name in _PURE_CALLS and sys.stdlib_module_names.issuperset(owners)


def _stored(target: ast.AST) -> Iterator[str]:
    for node in ast.walk(target):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _is_empty(value: ast.expr) -> bool:
    """An empty container is there to be filled, perhaps from another file."""
    return ast.unparse(value) in ("{}", "[]", "set()", "dict()", "list()", "None")


def _changed_names(owner: ast.AST) -> Iterator[str]:
    for node in ast.walk(owner):
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names
        elif isinstance(node, ast.Subscript | ast.Attribute) and (
            not isinstance(node.ctx, ast.Load) or getattr(node, "attr", None) in _MUTATORS
        ):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            if isinstance(node, ast.Name):
                yield node.id
