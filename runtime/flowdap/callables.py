"""Sees through what engines accept as a UDF: partials, methods, objects, decorated functions."""

from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

Function = Callable[..., Any]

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

    @property
    def is_bound(self) -> bool:
        return bool(self.leading or self.keywords)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The positional parameters that are left for the engine to fill."""
        if self.entry is None:
            return ()
        code: CodeType = self.entry.__code__
        return code.co_varnames[len(self.leading) : code.co_argcount]

    def with_code(self, code: CodeType) -> Function:
        """An equivalent of an undecorated UDF that runs `code`, leaving the UDF as it is."""
        assert self.entry is not None
        entry = self.entry
        twin = FunctionType(code, entry.__globals__, None, entry.__defaults__, entry.__closure__)
        twin.__kwdefaults__ = entry.__kwdefaults__
        twin.__qualname__ = entry.__qualname__
        if self.is_bound:
            return partial(twin, *self.leading, **dict(self.keywords))
        return twin


def dissect(function: Function) -> Anatomy:
    target: Any = function
    name = operator = None
    leading: tuple[object, ...] = ()
    keywords: dict[str, object] = {}
    decorated = False
    for _ in range(_MAX_LAYERS):
        if isinstance(target, partial):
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
        elif callable(target) and isinstance(call := type(target).__call__, FunctionType):
            name = name or type(target).__name__
            target = MethodType(call, target)
        else:
            break
    entry = target if isinstance(target, FunctionType) else None
    name = name or _name_of(target)
    return Anatomy(name, entry, leading, tuple(keywords.items()), decorated, operator)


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
