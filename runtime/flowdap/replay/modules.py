"""One of the user's modules as it is today, of which only the statements in use are ever run.

Python looks in a module's builtins for each global that it lacks. Ours run the statement that
binds that name, so nothing else at the top level, such as the job itself, is reached.
"""

import __future__

import ast
import builtins
import copy
import importlib.util
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from flowdap import cpython, udfs
from flowdap.replay import places
from flowdap.replay.homes import home_of
from flowdap.replay.places import Def
from flowdap.replay.scopes import Import, Scope
from flowdap.replay.standins import Missing, Unavailable

_ENGINES = frozenset({"pyspark", "ray", "dask", "distributed"})
_JOB_STARTERS = _ENGINES | {"flowdap", "multiprocessing", "concurrent", "joblib"}
_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag  # they may name the engine's types


class _Builtins(dict[str, Any]):
    def __init__(self, source: "Source") -> None:
        super().__init__(i for i in vars(builtins).items() if i[0] not in source.scope.bindings)
        self.source = source
        cpython.other_builtins[id(self)] = self  # so that edits and breakpoints find the functions

    def __missing__(self, name: str) -> Any:
        self.source.follow_saves()
        return self.source.get(name) if self.source.bind(name) else vars(builtins)[name]


class Source:
    def __init__(self, module: ModuleType, file: str, recorded: dict[str, Callable[[], Any]]):
        self.file = file
        self.module = module
        self.namespace = vars(module)
        self.recorded = recorded
        try:
            self._text = Path(file).read_bytes()
            self._tree = ast.parse(self._text, file)
        except OSError as error:
            raise Unavailable(f"cannot read {file}: {error.strerror}") from None
        except SyntaxError as error:
            raise Unavailable(f"{file} has a syntax error on line {error.lineno}") from None
        self.scope = Scope(self._tree)
        self.definitions = list(places.definitions(self._tree))
        self._binding: set[str] = set()
        self.namespace.update(__file__=file, __builtins__=_Builtins(self), __getattr__=self.get)
        for name in ("typing", "ClassVar", "dataclasses", "InitVar", "KW_ONLY"):
            self.bind(name)  # `dataclass` reads these straight from the namespace

    @staticmethod
    def of(module: object) -> "Source | None":
        return getattr(getattr(module, "__dict__", {}).get("__builtins__"), "source", None)

    @cached_property
    def code(self) -> CodeType:
        """The whole file. It is searched for functions, and never run."""
        return self._compile(self._tree.body)

    def follow_saves(self) -> None:
        """After a hot edit, a name that is still unbound must come from the new text."""
        with suppress(OSError, SyntaxError):
            if (text := Path(self.file).read_bytes()) != self._text:
                self._text, self.scope = text, Scope(ast.parse(text, self.file))

    def get(self, name: str) -> Any:
        if not self.bind(name):
            raise AttributeError(f"module {self.module.__name__!r} has no attribute {name!r}")
        return self.namespace[name]

    def bind(self, name: str) -> bool:
        if name not in self.namespace and name not in self._binding:
            self._binding.add(name)
            try:
                self._bind(name)
            finally:
                self._binding.remove(name)
        return name in self.namespace

    def evaluate(self, node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), self.file, "eval"), self.namespace)

    def run(self, statement: ast.stmt, local: dict[str, Any] | None = None) -> None:
        statement = copy.deepcopy(statement)
        for node in ast.walk(statement):
            if isinstance(node, Def | ast.ClassDef):
                node.decorator_list = self.own_decorators(node)
        exec(self._compile([statement]), self.namespace, local)

    def own_decorators(self, node: Def | ast.ClassDef) -> list[ast.expr]:
        return [each for each in node.decorator_list if not self._reaches(_ENGINES, each, set())]

    def _bind(self, name: str) -> None:
        statements = self.scope.bindings.get(name, [])
        if self.scope.is_code(name):
            return self._run_all(name, statements)
        if not statements and self._import_starred(name):
            return None
        loss = None
        # A name that has left the source stays out, so that the replay fails as the job would.
        if name in self.recorded and (statements or name in self.scope.changed):
            try:
                if not isinstance(value := self.recorded[name](), Missing):
                    return self.namespace.update({name: value})
            except Unavailable as error:
                loss = error
        if loss and name in self.scope.changed:
            raise Unavailable(f"it needs {name}, which was not recorded: {loss}")
        safe = [
            s
            for s in statements
            if isinstance(s, Def) or not self._reaches(_JOB_STARTERS, s, set())
        ]
        if statements and not safe:
            raise Unavailable(f"it needs {name}, which was not recorded and comes from the engine")
        return self._run_all(name, safe)

    def _run_all(self, name: str, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if statement in self.scope.fallbacks and name in self.namespace:
                continue
            try:
                if isinstance(statement, ast.ImportFrom):
                    self._pass_on(name, statement, statement.names[0].name)
                self.run(statement)
            except ImportError:
                if statement is statements[-1]:
                    raise

    def _import_starred(self, name: str) -> bool:
        for statement in reversed(self.scope.bindings.get("*", [])):
            if not name.startswith("_") and isinstance(statement, ast.ImportFrom):
                self._pass_on(name, statement, name)
                with suppress(ImportError, AttributeError):
                    module = importlib.import_module(self._imported(statement))
                    self.namespace[name] = getattr(module, name)
                    return True
        return False

    def _pass_on(self, name: str, statement: ast.ImportFrom, original: str) -> None:
        """What was recorded under an imported name is state of the module that it came from."""
        if name in self.recorded and (other := self._origin(statement)):
            other.recorded.setdefault(original, self.recorded[name])

    def _imported(self, statement: Import) -> str:
        if isinstance(statement, ast.Import):
            return statement.names[0].name
        name = "." * statement.level + (statement.module or "")
        return importlib.util.resolve_name(name, self.module.__package__)

    def _origin(self, statement: Import) -> "Source | None":
        """The module that is imported, if it is one of the user's."""
        name = self._imported(statement)
        with suppress(ImportError, ValueError):
            top = importlib.util.find_spec(name.partition(".")[0])
            if top and (top.origin is None or home_of({"__file__": top.origin})):
                return Source.of(importlib.import_module(name))
        return None

    def _reaches(self, packages: frozenset[str], code: ast.AST, seen: set[ast.AST]) -> bool:
        """Whether running `code` might use one of `packages`, through any of the user's files."""
        if code in seen:
            return False
        seen.add(code)
        nodes = list(ast.walk(code))
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        reached = [node for node in nodes if isinstance(node, Import)]
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                for statement in self._binders(node.id):
                    if isinstance(statement, Import):
                        reached.append(statement)
                    elif self._reaches(packages, statement, seen):
                        return True
        for statement in reached:
            if self._imported(statement).partition(".")[0] in packages:
                return True
            if other := self._origin(statement):
                names = attributes | {alias.name for alias in statement.names}
                binders = (s for name in names for s in other.scope.bindings.get(name, []))
                if any(other._reaches(packages, each, seen) for each in binders):
                    return True
        return False

    def _binders(self, name: str) -> list[ast.stmt]:
        bindings = self.scope.bindings
        return bindings.get(name) or (bindings.get("*", []) if name.endswith("udf") else [])

    def _compile(self, body: list[ast.stmt]) -> CodeType:
        code = compile(ast.Module(body, []), self.file, "exec", _LAZY_ANNOTATIONS, True)
        return udfs.debugger.adopt(code) if udfs.debugger else code
