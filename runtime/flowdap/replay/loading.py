"""Unpickles what `saving` wrote, with today's code in place of each reference."""

import ast
import io
import os
import pickle
import threading
from collections import namedtuple
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

from flowdap.callables import Function
from flowdap.edits.codes import walk
from flowdap.replay import places, raw_state
from flowdap.replay.homes import MAIN, Home
from flowdap.replay.modules import Source
from flowdap.replay.places import Def, Found
from flowdap.replay.project import Project
from flowdap.replay.scopes import Scope
from flowdap.replay.standins import Missing, Unavailable, spark_row
from flowdap.values.static import instance_dict

Cells = dict[str, CellType]


class Loader:
    """The names and arguments of the `_make` methods are part of the recording's format."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._classes: dict[tuple[str, str], Any] = {}
        self._built: dict[object, tuple[Source, Found]] = {}

    def loads(self, data: bytes | str) -> Any:
        """A str is the reason why there is no pickle."""
        if isinstance(data, str):
            raise Unavailable(data)
        try:
            return _Unpickler(data, self).load()
        except ModuleNotFoundError as error:
            raise Unavailable(f"it needs the module {error.name}") from error
        except Exception as error:
            raise Unavailable(f"loading a saved value raised {type(error).__name__}") from error

    def redecorated(self, function: Function) -> Any:
        """The function under today's decorators, where its `def` has any."""
        inner: Any = function
        layers = 0
        while "__wrapped__" in instance_dict(inner):
            inner, layers = inner.__wrapped__, layers + 1
        if not isinstance(inner, FunctionType) or inner not in self._built:
            return function
        source, (qualname, node, _) = self._built[inner]
        if not isinstance(node, Def) or source.scope.bindings.get(qualname) != [node]:
            return function
        # More layers than decorators: some came from a call, and only the recording has those.
        is_covered = len(source.own_decorators(node)) >= max(layers, 1)
        return source.get(qualname) if is_covered else function

    _make_decorated = redecorated
    _make_missing = Missing
    _make_cell = CellType
    _make_object = staticmethod(raw_state.create)
    _make_state = staticmethod(raw_state.fill)

    def _make_contents(self, cell: CellType, contents: tuple[object]) -> None:
        (cell.cell_contents,) = contents

    def _make_lock(self, kind: str) -> object:
        return threading.Lock() if kind == "Lock" else threading.RLock()

    def _make_environ(self) -> object:
        return os.environ

    def _make_module(self, home: Home) -> ModuleType:
        return self._project.source(home).module

    def _make_function(
        self,
        home: Home,
        qualname: str,
        namesakes: list[str],
        index: int,
        cells: Cells,
        defaults: dict[str, object],
    ) -> FunctionType:
        source = self._project.source(home)
        found = [each for each in source.definitions if each.qualname == qualname]
        outlines = [places.outline(each.node) for each in found]
        is_sole = len(found) == len(namesakes) == 1
        position = 0 if is_sole else places.follow(namesakes, index, outlines)
        if position is None:
            raise Unavailable(f"{qualname} is no longer in {source.file}")
        return self._function(source, found[position], cells, defaults)

    def _function(
        self, source: Source, found: Found, cells: Cells, defaults: dict[str, object]
    ) -> FunctionType:
        qualname, node, _ = found
        assert not isinstance(node, ast.ClassDef)
        codes = (c for c in walk(source.code) if places.qualname_of(c) == qualname)
        code = min(codes, key=lambda code: places.distance(node, code))
        closure = tuple(self._cell(source, found, name, cells) for name in code.co_freevars)

        def default(parameter: ast.arg, value: ast.expr) -> object:
            is_code = isinstance(value, ast.Name) and source.scope.is_code(value.id)
            if parameter.arg in defaults and (found.enclosing or not is_code):
                with suppress(ValueError):
                    return ast.literal_eval(value)
                return defaults[parameter.arg]
            return source.evaluate(value)

        args = node.args
        positional = [*args.posonlyargs, *args.args][-len(args.defaults) :]
        values = tuple(map(default, positional, args.defaults))
        function = FunctionType(code, source.namespace, None, values, closure)
        keywords = zip(args.kwonlyargs, args.kw_defaults, strict=True)
        function.__kwdefaults__ = {p.arg: default(p, value) for p, value in keywords if value}
        self._built[function] = source, found
        return function

    def _cell(self, source: Source, found: Found, name: str, cells: Cells) -> CellType:
        """A variable of an enclosing function, which is never run again."""
        scopes = (Scope(function) for function in found.enclosing)
        scope = next((s for s in scopes if name in s.bindings or name in s.changed), None)
        match scope.bindings[name] if scope and scope.is_code(name) else None:
            case [ast.Assign([ast.Name()], value)]:
                with suppress(ValueError):
                    return CellType(ast.literal_eval(value))
            case [ast.FunctionDef(decorator_list=[]) as node] if name not in cells:
                helper = next(each for each in source.definitions if each.node is node)
                cells[name] = CellType()
                cells[name].cell_contents = self._function(source, helper, cells, {})
            case [ast.Import() | ast.ImportFrom() as statement] if name not in cells:
                source.run(statement, local := dict[str, Any]())
                return CellType(local[name])
        if name == "__class__" and name not in cells:
            return CellType(self._class(source, found.qualname.rpartition(".")[0], {}, None))
        if name not in cells:
            raise Unavailable(f"{found.qualname} now uses {name}, which was not recorded")
        return cells[name]

    def _make_class(self, home: Home, qualname: str, cells: Cells, fields: Any) -> Any:
        return self._class(self._project.source(home), qualname, cells, fields)

    def _class(self, source: Source, qualname: str, cells: Cells, fields: Any) -> Any:
        if (key := (source.file, qualname)) not in self._classes:
            self._classes[key] = self._define(source, qualname, cells, fields)
        return self._classes[key]

    def _define(self, source: Source, qualname: str, cells: Cells, fields: Any) -> Any:
        outer, _, name = qualname.rpartition(".")
        classes = [each for each in source.definitions if isinstance(each.node, ast.ClassDef)]
        exact = [each for each in classes if each.qualname == qualname]
        # cloudpickle's copy of a class has lost all but the last part of its name.
        similar = [each for each in classes if each.qualname.endswith(f".{name}")]
        if not outer and (exact or source.scope.is_code(name)):
            return source.get(name)
        if not exact and similar:
            return self._class(source, similar[0].qualname, cells, fields)
        if not exact and fields:
            return namedtuple(name, fields, rename=True)
        if not exact:
            raise Unavailable(f"class {qualname} is no longer in {source.file}")
        if not outer.endswith("<locals>"):
            return getattr(self._class(source, outer, {}, None), name)
        # A function of our own stands in for the enclosing one, to give the class its variables.
        found = exact[-1]
        assert isinstance(found.node, ast.ClassDef)
        for base in found.node.bases:
            if isinstance(base, ast.Name) and any(
                c.qualname == f"{outer}.{base.id}" for c in classes
            ):
                cells[base.id] = CellType(self._class(source, f"{outer}.{base.id}", {}, None))
        maker = ast.parse(f"def make({', '.join(cells)}): return {name}").body[0]
        assert isinstance(maker, ast.FunctionDef)
        maker.body.insert(0, found.node)
        source.run(maker, local := dict[str, Any]())
        return local["make"](*(self._cell(source, found, n, cells).cell_contents for n in [*cells]))


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, loader: Loader) -> None:
        super().__init__(io.BytesIO(data))
        self._loader = loader

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("flowdap.replay.saving", "maker"):
            return lambda kind: getattr(self._loader, f"_make_{kind}")
        if module in (MAIN, "__mp_main__"):
            return getattr(self._loader._make_module((MAIN, "")), name)
        try:
            return super().find_class(module, name)
        except ImportError:
            if (module, name) == ("pyspark.sql.types", "_create_row"):
                return spark_row
            raise
