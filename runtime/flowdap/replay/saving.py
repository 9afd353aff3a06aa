"""Pickles values within limits, with the user's code as references that `loading` resolves."""

import copyreg
import dis
import inspect
import io
import os
import pickle
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from importlib import import_module
from time import thread_time
from types import CellType, CodeType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any

from flowdap.callables import Function, captured_by, cells_of, defaults_of, dissect
from flowdap.edits.codes import walk
from flowdap.replay import places, raw_state
from flowdap.replay.homes import Home, home_of, home_of_class, methods_of
from flowdap.values.static import instance_dict, is_a, type_name

PROTOCOL = 5
MAX_BYTES = 16 << 20
"""For the input, for the operator, and for its globals together."""
MAX_SECONDS = 1.0
"""For each value. Processor time, so that a busy machine loses no state."""

_LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}
_given_up: dict[Hashable, str] = {}


class NotSaved(BaseException):
    """Says why, without quoting any value. It passes through the user's `except Exception`."""


class _OverLimit(NotSaved):
    pass


class _Call:
    """Pickles as a call of one of the `_make` methods of `loading`'s unpickler."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self) -> None:
        raise NotImplementedError


class Saver:
    """Saves the parts of one call, and notes the code that they refer to."""

    def __init__(self) -> None:
        self.homes: dict[str, str] = {}
        self._functions: list[FunctionType] = []
        self._seen: set[object] = set()

    def dumps(self, value: object, *, room: int = MAX_BYTES, key: Hashable = None) -> bytes:
        """A value that was over a limit is not tried again under the same `key`."""
        if key in _given_up:
            raise NotSaved(_given_up[key])
        sink = _Sink(room)
        try:
            _Pickler(sink, self).dump(value)
        except _OverLimit as error:
            if key is not None:
                _given_up[key] = str(error)
            raise
        except Exception as error:
            raise NotSaved(f"pickling it raised {type_name(error)}") from None
        return sink.getvalue()

    def operator(self, function: Function) -> bytes:
        anatomy = dissect(function)
        saved = self.dumps(function, key=(anatomy.name, *map(id, anatomy.parts)))
        # One by one, so that a replay loads only those it uses, and one loss is not all.
        variables: dict[str, dict[str, bytes | str]] = {}
        room = MAX_BYTES
        for home, name, value in self._globals():
            if name not in (module := variables.setdefault(home[0], {})):
                try:
                    module[name] = data = self.dumps(value, room=room, key=(home, name))
                    room -= len(data)
                except NotSaved as error:
                    module[name] = str(error)
        parts = {"function": saved, "globals": variables, "homes": self.homes}
        return pickle.dumps(parts, PROTOCOL)

    def keys(self) -> frozenset[str]:
        """The names that the code spells out as strings."""
        codes = (c for f in self._functions for c in walk(places.pristine(f.__code__)))
        constants = (constant for code in codes for constant in code.co_consts)
        return frozenset(key for key in constants if type(key) is str and key.isidentifier())

    def noted(self) -> Hashable:
        return frozenset(self.homes.items()), frozenset(f.__qualname__ for f in self._functions)

    def note_home(self, home: Home) -> Home:
        self.homes[home[0]] = home[1] or self.homes.get(home[0], "")
        return home

    def note_code(self, code: FunctionType | type) -> None:
        if code in self._seen:
            return
        self._seen.add(code)
        if isinstance(code, type):
            for base in filter(home_of_class, code.__mro__):
                for method in methods_of(base):
                    self.note_code(method)
            return
        if home := home_of(code.__globals__, code.__code__):
            self.note_home(home)
            self._functions.append(code)
        for each in captured_by(code).values():  # a decorator's holds the function itself
            if type(each) is FunctionType:
                self.note_code(each)

    def _globals(self) -> Iterator[tuple[Home, str, object]]:
        for function in self._functions:  # which grows, as globals lead to more functions
            home = home_of(function.__globals__, function.__code__)
            assert home is not None
            for code in walk(places.pristine(function.__code__)):
                for name in filter(function.__globals__.__contains__, _global_names(code)):
                    yield from _reach(home, function.__globals__, name, code, set())


@lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]


def _reach(
    home: Home, namespace: dict[str, Any], name: str, code: CodeType, seen: set[Home]
) -> Iterator[tuple[Home, str, object]]:
    """A global and, if it is one of the user's modules, the attributes that `code` may read."""
    yield home, name, (value := namespace[name])
    if is_a(value, ModuleType) and (inner := home_of(vars(value))) and inner not in seen:
        for attribute in filter(vars(value).__contains__, code.co_names):
            yield from _reach(inner, vars(value), attribute, code, seen | {inner})


class _Sink(io.BytesIO):
    def __init__(self, room: int) -> None:
        self._room = room
        self._deadline = thread_time() + MAX_SECONDS

    def write(self, data: Any) -> int:
        self.check(memoryview(data).nbytes)
        return super().write(data.raw() if isinstance(data, pickle.PickleBuffer) else data)

    def check(self, size: int = 0) -> None:
        if self.tell() + size > self._room:
            raise _OverLimit(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        if thread_time() > self._deadline:
            raise _OverLimit(f"it takes over {MAX_SECONDS:g} s to pickle")


class _Pickler(pickle.Pickler):
    def __init__(self, sink: _Sink, saver: Saver) -> None:
        super().__init__(sink, PROTOCOL)
        self._sink = sink
        self._saver = saver

    def reducer_override(self, value: Any) -> Any:
        self._sink.check()
        try:
            return self._reduce(value)
        except Exception:
            return _Call("missing"), (type_name(value),)

    def _reduce(self, value: Any) -> Any:
        cls = type(value)
        if cls is _Call:
            return maker, (value.name,)
        if cls in _LOCKS:
            return _Call("lock"), (_LOCKS[cls],)
        if cls is CellType:
            contents = None
            with suppress(ValueError):
                contents = (value.cell_contents,)
            return _Call("cell"), (), contents, None, None, _Call("contents")
        if is_a(value, ModuleType):
            if home := home_of(vars(value)):
                return _Call("module"), (self._saver.note_home(home),)
            return import_module, (value.__name__,)
        if is_a(value, type):
            return self._class(value)
        if cls is FunctionType and (home := home_of(value.__globals__, value.__code__)):
            return self._function(value, home)
        if "__wrapped__" in instance_dict(value) and not home_of_class(cls):
            inner = inspect.unwrap(value)
            if type(inner) is FunctionType and home_of(inner.__globals__, inner.__code__):
                return _Call("decorated"), (value.__wrapped__,)
        if cls is FunctionType:
            return _by_name(value)
        if value is os.environ:
            return _Call("environ"), ()
        if cls.__name__ == "Broadcast" and cls.__module__.startswith("pyspark."):
            return SimpleNamespace, (), {"value": value.value}
        reducer = copyreg.dispatch_table.get(cls)
        is_users = type(reducer) is FunctionType and home_of(reducer.__globals__)
        if reducer and not is_users:
            return reducer(value)
        if is_a(value, Enum):
            return cls, (value._value_,)
        if raw_state.pickling_runs_users_code(value):
            arguments, state = raw_state.take_apart(value)
            return _Call("object"), arguments, state, None, None, _Call("state")
        return value.__reduce_ex__(PROTOCOL)

    def _function(self, function: FunctionType, home: Home) -> Any:
        self._saver.note_code(function)
        code = places.pristine(function.__code__)
        place = places.qualname_of(code), *places.namesakes(home[1], code)
        arguments = home, *place, cells_of(function), defaults_of(function)
        return _Call("function"), arguments, vars(function) or None

    def _class(self, cls: type) -> Any:
        if not (home := home_of_class(cls)):
            return _by_name(cls)
        self._saver.note_code(cls)
        cells = {
            name: cell
            for f in methods_of(cls)
            for name, cell in cells_of(f).items()
            if home_of(f.__globals__, f.__code__) == home
            and f.__code__.co_qualname.split(".")[-2:-1] == [cls.__name__]
            and name not in ("__class__", cls.__name__)
        }
        fields = vars(cls).get("_fields")
        return _Call("class"), (self._saver.note_home(home), cls.__qualname__, cells, fields)


def maker(name: str) -> Any:
    """Only a name in pickles: `loading` puts its own function in this one's place."""
    raise pickle.UnpicklingError("only flowdap.replay can load this")


def _by_name(value: Any) -> Any:
    """Leaves a library's function or class to pickle, if it has a name that can be imported."""
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return (
        NotImplemented
        if found is value or value is NoneType
        else (_Call("missing"), (value.__name__,))
    )
