"""Names the way from a UDF to the object in it that cannot be pickled."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from flowdap import origins
from flowdap.callables import captured_by, defaults_of
from flowdap.edits.codes import globals_used
from flowdap.udfs import Travelling
from flowdap.values.static import slots

_SEARCH_SECONDS = 5

_Fault = tuple[str, object]


def explain(root: object, dumps: Callable[[object], object]) -> str | None:
    """None if no function of the user's leads to the fault."""

    deadline = time.monotonic() + _SEARCH_SECONDS
    seen = {id(root): root}  # held, so that no id is used twice
    dead_ends: list[_Fault] = []

    def fails(value: object) -> bool:
        try:
            dumps(value)
        except Exception:
            return True
        return False

    def search(value: object, path: str) -> _Fault | None:
        """None where a value may fail only because it refers back to one that does."""
        if not path and _is_users(value):
            path = getattr(value, "__name__", type(value).__name__)
        leads_back = False
        for step, part in _parts(value):
            if time.monotonic() > deadline:
                break
            if id(part) in seen:
                leads_back |= part is not value
            elif fails(part):
                seen[id(part)] = part
                if fault := search(part, path and path + step):
                    return fault
                leads_back = True
        if not leads_back:
            return path, value
        dead_ends.append((path, value))
        return None

    path, culprit = search(root, "") or dead_ends[0]
    if not path:
        return None
    kind = f"{type(culprit).__module__}.{type(culprit).__qualname__}".removeprefix("builtins.")
    return f"A UDF cannot be pickled for its workers: {path} is a {kind}."


def _is_users(value: Any) -> bool:
    functions = [value]
    if type(value) is not FunctionType:
        functions = list(vars(value if isinstance(value, type) else type(value)).values())
    codes = (each.__code__ for each in functions if type(each) is FunctionType)
    return any(origins.is_users(code.co_filename) for code in codes)


def _parts(value: Any) -> Iterator[tuple[str, object]]:
    match value:
        case Travelling():
            yield "", value.__wrapped__
        case FunctionType():
            used = sorted(globals_used(value.__code__) & value.__globals__.keys())
            globals_ = {name: value.__globals__[name] for name in used}
            for named in captured_by(value), globals_, defaults_of(value):
                yield from ((f" → {name}", each) for name, each in named.items())
        case MethodType():
            yield from (("", value.__self__), (f".{value.__name__}", value.__func__))
        case partial():
            yield from (("", value.func), (".args", value.args), (".keywords", value.keywords))
        case dict():
            # Keys may be data, and this goes to a log.
            yield from (("[…]", each) for each in list(value.values()))
        case list() | tuple() | set() | frozenset():
            yield from ((f"[{index}]", each) for index, each in enumerate(value))
        case ModuleType():
            pass
        case _:
            with suppress(TypeError):
                yield from ((f".{name}", each) for name, each in list(vars(value).items()))
            yield from ((f".{name}", each) for name, each in slots(value).items())
            yield from (("", each) for each in getattr(value, "__bases__", [type(value)]))
