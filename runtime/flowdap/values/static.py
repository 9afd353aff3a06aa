"""Facts about an object that can be read without running any of its code.

`isinstance`, `getattr` and `vars` will not do: proxies, properties and metaclasses hook them all.
"""

from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from math import isfinite
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")

MISSING: Any = object()

DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
COLLECTIONS: tuple[type, ...] = (list, tuple, OrderedDict, dict, set, frozenset, deque, *DICT_VIEWS)
TEXTS: tuple[type, ...] = (str, bytes, bytearray)


def is_a(value: object, cls: type[T]) -> TypeGuard[T]:
    return issubclass(type(value), cls)


def base_of(value: object, bases: Iterable[type]) -> Any:
    """The first of `bases` that `value` inherits from. Its methods bypass any overrides."""
    cls = type(value)
    for base in bases:
        if issubclass(cls, base):
            return base
    return None


def class_field(cls: type, name: str) -> Any:
    """One of the fields that every class has, such as `__mro__`, whatever its metaclass says."""
    return type.__dict__[name].__get__(cls)


def type_name(value: object) -> str:
    name: str = class_field(type(value), "__name__")
    return name


def class_dicts(cls: type) -> Iterator[Mapping[str, Any]]:
    return (class_field(base, "__dict__") for base in class_field(cls, "__mro__"))


def class_attribute(cls: type, name: str) -> Any:
    """What a class or its bases define under `name`, with descriptors left as they are."""
    for members in class_dicts(cls):
        if name in members:
            return members[name]
    return MISSING


def instance_dict(value: object) -> Mapping[Any, Any]:
    if is_a(value, type):
        members: Mapping[str, Any] = class_field(value, "__dict__")
        return members
    descriptor = class_attribute(type(value), "__dict__")
    if base_of(descriptor, (GetSetDescriptorType, MemberDescriptorType)):
        with suppress(Exception):
            if type(found := descriptor.__get__(value)) is dict:
                return found
    return {}


def attributes(value: object, limit: int) -> dict[str, object]:
    """What an object stores in its `__dict__` and its slots, dunders aside."""
    found = dict(item for item in first(instance_dict(value).items(), limit) if _plain(item[0]))
    for name, item in slots(value).items():
        if _plain(name):
            found.setdefault(name, item)
    return found


def slots(value: object) -> dict[str, object]:
    found: dict[str, object] = {}
    for members in class_dicts(type(value)):
        for name, slot in list(members.items()) if "__slots__" in members else ():
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError, TypeError):  # unset, or another class's
                    found.setdefault(name, slot.__get__(value))
    return found


def arguments_of(error: BaseException) -> tuple[object, ...]:
    return tuple(vars(BaseException)["args"].__get__(error))


def fields(value: object) -> list[tuple[str, object]]:
    """The names and values in a named tuple or a pyspark Row; empty for anything else."""
    if not is_a(value, tuple) or type(value) is tuple:
        return []
    names = instance_dict(value).get("__fields__", class_attribute(type(value), "_fields"))
    if not base_of(names, (list, tuple)) or len(names) != tuple.__len__(value):
        return []
    if not all(type(name) is str for name in names):
        return []
    return list(zip(names, tuple.__iter__(value), strict=True))


def first(items: Iterable[T], count: int) -> list[T]:
    """A snapshot taken in one C call, so that no other thread can resize `items` midway."""
    return list(islice(items, count))


def is_literal(value: Any, depth: int = 3) -> bool:
    """Whether the repr of `value` is source code for an equal value."""
    cls = type(value)
    if cls is tuple:
        return depth > 0 and len(value) <= 20 and all(is_literal(v, depth - 1) for v in value)
    if cls is float:
        return isfinite(value)
    return cls is str or cls is int or cls is bytes or cls is bool or value is None


def describe_error(error: BaseException) -> str:
    arguments = arguments_of(error)
    if arguments and type(arguments[0]) is str:
        return f"{type_name(error)}: {' '.join(arguments[0][:100].split())}"
    return type_name(error)


def _plain(name: object) -> bool:
    return type(name) is str and not (name.startswith("__") and name.endswith("__"))
