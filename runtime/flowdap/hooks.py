"""Ways into other people's modules that leave no trace in tracebacks."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from flowdap import cpython

OnImport = Callable[[ModuleType], None]


def around(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    """Has `owner.name(...)` call `replacement(original, ...)`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return replacement(original, *args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            cpython.hide_current_frame(error)  # the replacement's
            raise

    setattr(owner, name, wrapper)


def around_system_call(name: str, replacement: Callable[..., Any]) -> None:
    """`around`, for a function of `os`. Pickle looks for it in the module that defines it."""
    around(os, name, replacement)
    setattr(sys.modules[os.name], name, getattr(os, name))


def when_imported(name: str, callback: OnImport) -> None:
    if name in sys.modules:
        callback(sys.modules[name])
        return
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _FINDER.callbacks.setdefault(name, []).append(callback)


class _Finder:
    def __init__(self) -> None:
        self.callbacks: dict[str, list[OnImport]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.callbacks:
            return None
        # Finders ahead of this one have had their turn, and may be the ones that are asking.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = _Loader(spec.loader, self.callbacks[name])  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, callbacks: list[OnImport]) -> None:
        self._loader = loader
        self._callbacks = callbacks

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        for callback in self._callbacks:
            callback(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


_FINDER = _Finder()
