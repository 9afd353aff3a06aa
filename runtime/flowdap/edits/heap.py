"""Finds the live functions and classes that came from a file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from flowdap.callables import captured_by
from flowdap.cpython import IMMUTABLE_TYPE

Namespace = dict[str, Any]

_HOLDERS: dict[type, tuple[str, ...]] = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    MethodType: ("__func__", "__self__"),
    property: ("fget", "fset", "fdel"),
    cached_property: ("func",),
    partial: ("func", "args", "keywords"),
}
_LARGEST_SEARCHED = 256  # a larger container is data


def module_namespace(name: object) -> Namespace | None:
    module = sys.modules.get(name) if isinstance(name, str) else None
    # Not `vars`, which would load a lazy module.
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else None


def modules_from(files: set[str]) -> Iterator[Namespace]:
    for name, module in list(sys.modules.items()):
        namespace = module.__dict__ if type(module) is ModuleType else module_namespace(name)
        if namespace and isinstance(file := namespace.get("__file__"), str) and file in files:
            yield namespace


def is_copy(namespace: Namespace) -> bool:
    """Whether these globals came by value, and so hold only the names that were in use."""
    return "__spec__" not in namespace


def reachable(roots: Iterable[object]) -> list[FunctionType]:
    """The functions among `roots`, and those that travelled with them."""
    seen: dict[int, object] = {}
    pending = list(roots)
    while pending:
        each = pending.pop()
        if id(each) not in seen:
            seen[id(each)] = each
            pending += _parts(each)
    return [each for each in seen.values() if type(each) is FunctionType]


def classes_of(namespace: Namespace, qualname: str) -> list[type]:
    """A copy of a class may be in no namespace and lose its qualified name; its methods tell."""
    named: Any = namespace
    for name in qualname.split("."):
        named = (vars(named) if isinstance(named, type) else named or {}).get(name)
        if not isinstance(named, type):
            break
    else:
        return [named]
    name = qualname.rpartition(".")[2]
    return [
        each
        for each in _all_classes()
        if each.__name__ == name
        and any(
            method.__globals__ is namespace
            and method.__code__.co_qualname.startswith(f"{qualname}.")
            for method in reachable(vars(each).values())
        )
    ]


def _all_classes() -> Iterable[type]:
    found: dict[int, type] = {}
    pending: list[type] = [object]
    while pending:
        subclasses: list[type] = type.__subclasses__(pending.pop())
        for each in subclasses:
            if id(each) not in found:
                found[id(each)] = each
                pending.append(each)
    return found.values()


def _parts(value: Any) -> Iterator[object]:
    kind = type(value)
    if kind is FunctionType:
        yield from (value.__defaults__, value.__kwdefaults__, vars(value))
        if is_copy(value.__globals__):
            yield from list(value.__globals__.values())
        yield from captured_by(value).values()
    elif kind in _HOLDERS:
        yield from (getattr(value, name) for name in _HOLDERS[kind])
    elif kind in (dict, list, tuple):
        if len(value) <= _LARGEST_SEARCHED:
            yield from list(value.values() if kind is dict else value)
    elif issubclass(kind, type):
        if _is_copied_class(value):
            yield from (*vars(value).values(), *value.__bases__)
    elif not kind.__flags__ & IMMUTABLE_TYPE and _is_copied_class(kind):
        yield kind
        with suppress(AttributeError):
            yield object.__getattribute__(value, "__dict__")


def _is_copied_class(kind: type) -> bool:
    home = module_namespace(kind.__module__) or {}
    return not kind.__flags__ & IMMUTABLE_TYPE and home.get(kind.__name__) is not kind
