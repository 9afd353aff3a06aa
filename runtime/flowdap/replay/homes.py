"""Which of the user's modules a function or a class comes from."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partialmethod
from types import CodeType, FunctionType
from typing import Any

from flowdap import origins
from flowdap.copies import originals

MAIN = "__main__"
Home = tuple[str, str]
"""A module's name and its file. The file is empty where the worker does not know it."""


def home_of(namespace: dict[str, Any], code: CodeType | None = None) -> Home | None:
    """None for code that is not the user's."""
    name = namespace.get("__name__") or MAIN
    # cloudpickle drops a function's file name, but keeps its module's.
    is_named = code is not None and code.co_filename != "<dynamic-code>"
    file = code.co_filename if code and is_named else namespace.get("__file__")
    if not isinstance(file, str) or not origins.is_users(file):
        return None
    return MAIN if name == "__mp_main__" else name, originals[file]


def home_of_class(cls: type) -> Home | None:
    name = MAIN if cls.__module__ == "__mp_main__" else cls.__module__
    module = sys.modules.get(name)
    if name != MAIN and module is not None:
        return home_of(vars(module))
    # A copy: this process may have no such module, or a `__main__` of the engine's.
    homes = (home_of(method.__globals__, method.__code__) for method in methods_of(cls))
    return next((home for home in homes if home and home[0] == name), (name, ""))


def methods_of(cls: type) -> Iterator[FunctionType]:
    for member in list(vars(cls).values()):
        if isinstance(member, property):
            yield from (f for f in (member.fget, member.fset) if isinstance(f, FunctionType))
            continue
        if not isinstance(member, FunctionType | partialmethod):
            with suppress(Exception):
                member = vars(member).get("func") or member.__wrapped__
        if isinstance(member := getattr(member, "func", member), FunctionType):
            yield member
