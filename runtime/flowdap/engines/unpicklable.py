"""Names the way from a UDF to the object in it that cannot be pickled."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from flowdap import origins
from flowdap.edits.codes import globals_used
from flowdap.udfs import Travelling

_SEARCH_SECONDS = 5


def explain(root: object, dumps: Callable[[object], object]) -> str | None:
    """None if no function of the user's leads to the fault."""

    def fails(value: object) -> bool:
        try:
            dumps(value)
        except Exception:
            return True
        return False

    path, culprit, seen = "", root, {id(root)}
    deadline = time.monotonic() + _SEARCH_SECONDS
    while True:
        if not path and _is_users(culprit):
            path = getattr(culprit, "__name__", type(culprit).__name__)
        parts = (each for each in _parts(culprit) if time.monotonic() < deadline)
        found = next((e for e in parts if id(e[1]) not in seen and fails(e[1])), None)
        if found is None:
            break
        step, culprit = found
        seen.add(id(culprit))
        path += step if path else ""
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
            code = value.__code__
            for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
                with suppress(ValueError):  # an empty cell
                    yield f" → {name}", cell.cell_contents
            for name in sorted(globals_used(code) & value.__globals__.keys()):
                yield f" → {name}", value.__globals__[name]
            names = reversed(code.co_varnames[: code.co_argcount])
            defaults = dict(zip(names, reversed(value.__defaults__ or ()), strict=False))
            for name, default in (defaults | (value.__kwdefaults__ or {})).items():
                yield f" → {name}", default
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
            yield from (("", each) for each in getattr(value, "__bases__", [type(value)]))
