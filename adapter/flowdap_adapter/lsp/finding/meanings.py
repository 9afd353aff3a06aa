"""What an expression stands for, as far as the file itself shows."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from flowdap_adapter.lsp.finding import engines
from flowdap_adapter.lsp.finding.scopes import Binding, Def, Definition, Scopes


@dataclass(frozen=True)
class Imported:
    dotted: str


@dataclass(frozen=True)
class EngineObject:
    sort: str


@dataclass(frozen=True)
class Own:
    """A function or class of this file."""

    node: Definition


@dataclass(frozen=True)
class Instance:
    of: Own | Imported


Meaning = Imported | EngineObject | Own | Instance | str | None


class Meanings:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        self._known: dict[ast.AST, Meaning] = {}

    def of(self, node: ast.AST | None) -> Meaning:
        if node is None:
            return None
        if node not in self._known:
            self._known[node] = None  # what a cycle comes to
            self._known[node] = self._work_out(node)
        return self._known[node]

    def sort_of(self, node: ast.AST) -> str | None:
        meaning = self.of(node)
        return meaning.sort if isinstance(meaning, EngineObject) else None

    def wrapper(self, node: ast.AST) -> str | None:
        """The dotted name of `udf`, or of `udf(returnType=...)`, which still awaits a function."""
        match self.of(node):
            case Imported(dotted) if engines.is_wrapper(dotted):
                return dotted
        return None

    def _work_out(self, node: ast.AST) -> Meaning:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Lambda():
                return Own(node)
            case ast.Name():
                return self._name(node)
            case ast.arg():
                return self._parameter(node)
            case ast.Attribute(owner, member):
                return self._member(self.of(owner), member)
            case ast.Call():
                return self._result(node)
            case ast.Subscript(owner) if self.sort_of(owner) in ("dask frame", "spark"):
                return self.of(owner)
            case ast.Await(value) | ast.NamedExpr(_, value):
                return self.of(value)
            case ast.IfExp(_, one, other):
                return self._first([one, other])
            case ast.BoolOp(_, values):
                return self._first(values)
        return None

    def _first(self, nodes: Iterable[ast.AST | None]) -> Meaning:
        return next(filter(None, map(self.of, nodes)), None)

    def _bound(self, bindings: list[Binding]) -> Meaning:
        for _, to in bindings:
            if not (isinstance(to, ast.Constant) and to.value is None):  # to be set elsewhere
                return Imported(to) if isinstance(to, str) else self.of(to)
        return None

    def _name(self, name: ast.Name) -> Meaning:
        if bindings := self._scopes.lookup(name):
            return self._bound(bindings)
        for dotted in (module + name.id for module in self._scopes.starred):
            if engines.is_wrapper(dotted) or engines.sort_made_by(dotted):
                return Imported(dotted)
        sort = engines.GIVEN_BY_NOTEBOOKS.get(name.id)
        return EngineObject(sort) if sort else None

    def _member(self, owner: Meaning, member: str) -> Meaning:
        match owner:
            case Imported(dotted) | Instance(Imported(dotted)):
                return Imported(f"{dotted}.{member}")
            case Own(ast.ClassDef() as node) | Instance(Own(node)):
                return self._bound(self._scopes.members(node, member))
        sort = owner.sort if isinstance(owner, EngineObject) else None
        sort = engines.sort_of_member(sort, member)
        return EngineObject(sort) if sort else None

    def _result(self, call: ast.Call) -> Meaning:
        first = call.args[0] if call.args else None
        match called := self.of(call.func):
            case EngineObject():  # a method has the sort of what it returns
                return called
            case Imported("functools.partial" | "contextlib.closing"):
                return self.of(first)
            case Imported(dotted) if sort := engines.sort_made_by(dotted):
                return EngineObject(sort)
            case Imported(dotted) if engines.is_wrapper(dotted):
                given = self._first([first, *(each.value for each in call.keywords)])
                if isinstance(given, Own):
                    return given
                return called if first is None or engines.takes_type_first(dotted) else None
            case Imported(dotted) if dotted.rpartition(".")[2][:1].isupper():
                return Instance(called)
            case Own(ast.ClassDef()):
                return Instance(called)
            case Own(ast.FunctionDef() | ast.AsyncFunctionDef() as function):
                return self._annotated(function.returns) or self._returned(function)
        is_entered = isinstance(call.func, ast.Attribute) and call.func.attr == "enter_context"
        return self.of(first) if is_entered else None

    def _returned(self, function: Def) -> Meaning:
        returns = (each for each in ast.walk(function) if isinstance(each, ast.Return))
        return self._first(e.value for e in returns if next(self._scopes.around(e)) is function)

    def _annotated(self, annotation: ast.expr | None) -> EngineObject | None:
        match annotation:
            case ast.BinOp(left, ast.BitOr(), right):
                return self._annotated(left) or self._annotated(right)
            case ast.Subscript(generic):
                return self._annotated(generic)
        named = self.of(annotation)
        sort = engines.sort_made_by(named.dotted) if isinstance(named, Imported) else None
        return EngineObject(sort) if sort else None

    def _parameter(self, parameter: ast.arg) -> Meaning:
        """Its annotation tells, or else what the file passes for it."""
        function = next(self._scopes.around(parameter))
        if not isinstance(function, Def):
            return None
        owner = self._scopes.class_around(function)
        if parameter.arg == "self" and owner:
            return Instance(Own(owner))
        if annotated := self._annotated(parameter.annotation):
            return annotated
        positional = [e for e in function.args.posonlyargs + function.args.args if e.arg != "self"]
        name = owner.name if owner and function.name == "__init__" else function.name
        passed: list[ast.expr] = []
        for call in self._scopes.calls:
            if getattr(call.func, "id", None) == name or self._is_own_method(call.func, name):
                pairs = zip(positional, call.args, strict=False)
                passed += [value for each, value in pairs if each is parameter]
                passed += [each.value for each in call.keywords if each.arg == parameter.arg]
        return self._first(passed)

    def _is_own_method(self, node: ast.expr, name: str) -> bool:
        is_named = isinstance(node, ast.Attribute) and node.attr == name
        return is_named and isinstance(self.of(node), Own)
