"""Sees through what engines accept as a UDF: partials, methods, objects, decorated functions."""

import atexit
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

Function = Callable[..., Any]

_VARIADIC = 0x4 | 0x8  # as `inspect` has them, which is slow to import
_DEFINITION = compile("lambda: 0", __file__, "eval")
_MAX_LAYERS = 100  # `__wrapped__` can form a cycle


class Anatomy(NamedTuple):
    """What calling a UDF comes down to."""

    name: str
    entry: Any = None
    """The function that holds the UDF's own code; None if it is not written in Python."""
    leading: tuple[object, ...] = ()
    """Arguments that come before the engine's: `self`, then those of partials."""
    keywords: tuple[tuple[str, object], ...] = ()
    decorated: bool = False
    operator: object = None
    """The `self` of a method or a callable object."""
    is_indirect: bool = False
    """Only the UDF itself is sure to call `entry` in the right way."""

    @property
    def is_bound(self) -> bool:
        return bool(self.leading or self.keywords)

    @property
    def parts(self) -> list[object]:
        """What is bound to the function, and the function."""
        return [*self.leading, *(value for _, value in self.keywords), self.entry]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The positional parameters that are left for the engine to fill."""
        if self.entry is None:
            return ()
        code: CodeType = self.entry.__code__
        return code.co_varnames[len(self.leading) : code.co_argcount]

    @property
    def fixed_parameters(self) -> tuple[str, ...] | None:
        """Its parameters, if it is a bare function and every call has to fill just those."""
        entry = self.entry
        if entry is None or self.decorated or self.is_bound or entry.__defaults__:
            return None
        code: CodeType = entry.__code__
        is_open = code.co_flags & _VARIADIC or code.co_kwonlyargcount or code.co_posonlyargcount
        return None if is_open else self.parameters

    def is_entry(self, code: CodeType) -> bool:
        """Whether `code` is any version of the UDF's own."""
        own = self.entry and self.entry.__code__
        return bool(own) and (own.co_qualname, own.co_filename) == (
            code.co_qualname,
            code.co_filename,
        )

    @property
    def enclosed_functions(self) -> Iterator[FunctionType]:
        return (each for each in captured_by(self.entry).values() if type(each) is FunctionType)

    def with_code(self, code: CodeType) -> Function | None:
        """An equivalent of the UDF that runs `code`, if one can be made."""
        if self.entry is None or self.is_indirect:
            return None
        entry = self.entry
        if entry.__defaults__ or entry.__kwdefaults__ or entry.__closure__:
            twin = FunctionType(
                code, entry.__globals__, None, entry.__defaults__, entry.__closure__
            )
            twin.__kwdefaults__ = entry.__kwdefaults__
        else:
            twin = _define(code, entry.__globals__)
        twin.__qualname__ = entry.__qualname__
        if len(self.leading) == 1 and self.operator is not None:
            return MethodType(twin, self.operator)
        return partial(twin, *self.leading) if self.leading else twin


class Wrappers:
    """Remembers what was made for a callable, since pools are handed the same one for every task.

    It keeps no state of the user's alive: only wrappers of plain functions outlast their tasks.
    """

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[Hashable, Function] = WeakValueDictionary()
        self._lasting: dict[Hashable, Function] = {}
        # Or a function's globals would never be finalized, and their open files never flushed.
        atexit.register(self._lasting.clear)

    def get(self, function: Function, purpose: object, make: Callable[[], Function]) -> Function:
        # An id stays valid for as long as the wrapper does, which holds the callable.
        parts = (
            (function.__self__, function.__func__) if type(function) is MethodType else (function,)
        )
        key = purpose, *map(id, parts)
        if known := self._in_use.get(key):
            return known
        if (wrapper := make()) is not function:
            self._in_use[key] = wrapper
            if type(function) is FunctionType and not function.__closure__:
                self._lasting[purpose, function.__module__, function.__qualname__] = wrapper
        return wrapper


def _define(code: CodeType, names: dict[str, Any]) -> FunctionType:
    """As `def` does. From 3.13 on, calls of a function that was made otherwise are slower."""
    function: FunctionType = FunctionType(_DEFINITION.replace(co_consts=(code,)), names)()
    return function


def dissect(function: Function) -> Anatomy:
    target: Any = function
    name = operator = None
    leading: tuple[object, ...] = ()
    keywords: dict[str, object] = {}
    decorated = is_indirect = False
    for _ in range(_MAX_LAYERS):
        call = class_attribute(type(target), "__call__")
        if isinstance(target, partial) and call is vars(partial)["__call__"]:
            # Its keywords may change while the job runs.
            is_indirect = is_indirect or bool(target.keywords)
            leading, keywords = target.args + leading, target.keywords | keywords
            target = target.func
        elif isinstance(target, MethodType):
            operator, leading = target.__self__, (target.__self__, *leading)
            target = target.__func__
        elif (wrapped := _own_attribute(target, "__wrapped__")) is not None:
            target, decorated = wrapped, True
        elif isinstance(target, type) and isinstance(target.__init__, FunctionType):  # type: ignore[misc]
            # The instance does not exist yet, so the constructor cannot be called in its place.
            name, leading, decorated = target.__name__, (None, *leading), True
            target = target.__init__  # type: ignore[misc]
        elif isinstance(call, FunctionType | staticmethod | classmethod):
            name = name or type(target).__name__
            target = call.__get__(target, type(target))
        else:
            break
    entry = target if isinstance(target, FunctionType) else None
    name = name or _name_of(target)
    return Anatomy(
        name, entry, leading, tuple(keywords.items()), decorated, operator, is_indirect or decorated
    )


def cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def captured_by(function: FunctionType) -> dict[str, object]:
    """The variables of its closure that have a value."""
    values = {}
    for name, cell in cells_of(function).items():
        with suppress(ValueError):  # an empty cell
            values[name] = cell.cell_contents
    return values


def defaults_of(function: FunctionType) -> dict[str, object]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    by_position = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(by_position) | (function.__kwdefaults__ or {})


def class_attribute(kind: type, name: str) -> object:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def _own_attribute(target: object, name: str) -> object:
    # Plain `getattr` would run the user's `__getattr__`.
    try:
        return object.__getattribute__(target, "__dict__").get(name)
    except AttributeError:
        return None


def _name_of(target: object) -> str:
    name: str = getattr(target, "__name__", type(target).__name__)
    if name == "<lambda>" and isinstance(target, FunctionType):
        return f"lambda_{target.__code__.co_firstlineno}"
    return name
