"""Reads the user's objects without their hooks, which may print, or change the live object."""

from collections import OrderedDict, defaultdict, deque
from types import MemberDescriptorType
from typing import Any

from flowdap.cpython import IMMUTABLE_TYPE
from flowdap.replay.homes import home_of_class
from flowdap.values import static
from flowdap.values.static import (
    base_of,
    class_attribute,
    class_field,
    instance_dict,
    is_a,
)

_PICKLING = (
    *("__reduce_ex__", "__reduce__", "__getstate__", "__getnewargs__", "__getnewargs_ex__"),
    *("__getattribute__", "__getattr__"),
)
_ITERATION = ("__iter__", "__len__", "__getitem__", "items", "keys")
_MUTABLE = (OrderedDict, defaultdict, dict, list, set, deque)
_IMMUTABLE = (tuple, frozenset, str, bytes, int, float)

State = tuple[dict[Any, Any], dict[str, Any], list[Any]]
"""An object's `__dict__`, its slots, and its items."""


def overrides(value: object, *names: str) -> bool:
    """Whether one of the user's classes defines any of these methods for the value."""
    return any(
        not class_field(base, "__dict__").keys().isdisjoint(names) and home_of_class(base)
        for base in class_field(type(value), "__mro__")[:-1]
    )


def pickling_runs_users_code(value: object) -> bool:
    is_collection = base_of(value, (*_MUTABLE, frozenset))
    return overrides(value, *_PICKLING, *_ITERATION * bool(is_collection))


def take_apart(value: Any) -> tuple[tuple[Any, ...], State]:
    """The arguments of `create` and of `fill`. Raises TypeError if it has state out of reach."""
    mro = class_field(type(value), "__mro__")
    base = next(c for c in mro if class_field(c, "__flags__") & IMMUTABLE_TYPE)
    arguments: tuple[object, ...] = ()
    items: list[object] = []
    slots = static.slots(value)
    if base in _MUTABLE:
        items = list(base.items(value) if issubclass(base, dict) else base.__iter__(value))
        if base is defaultdict:
            slots["default_factory"] = vars(defaultdict)["default_factory"].__get__(value)
    elif base in _IMMUTABLE:
        arguments = (
            (list(base.__iter__(value)),) if base is frozenset else base.__getnewargs__(value)
        )
    elif issubclass(base, BaseException):
        arguments = base.args.__get__(value)
    elif base is not object and base.__basicsize__ > object.__basicsize__:
        raise TypeError
    if base is deque:
        arguments = (), base.maxlen.__get__(value)
    return (type(value), base, arguments), (dict(instance_dict(value)), slots, items)


def create(cls: type, base: Any, arguments: tuple[object, ...]) -> object:
    value = base.__new__(cls, *arguments)
    if base is deque:
        base.__init__(value, *arguments)
    return value


def fill(value: Any, state: State) -> None:
    """Not through `__setstate__`, which expects what `__getstate__` gives."""
    attributes, slots, items = state
    for name, item in (attributes | slots).items():
        # By today's class: cloudpickle's copy of it keeps slots in a `__dict__`.
        if type(slot := class_attribute(type(value), name)) is MemberDescriptorType:
            slot.__set__(value, item)
        else:
            object.__getattribute__(value, "__dict__")[name] = item
    base = base_of(value, _MUTABLE)
    if is_a(value, dict):
        for key, item in items:
            base.__setitem__(value, key, item)
    elif base:
        (base.update if base is set else base.extend)(value, items)
