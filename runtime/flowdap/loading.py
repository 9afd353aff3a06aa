"""Shows the agent each module just before it runs, whether Python, runpy or pytest loads it."""

import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from types import CodeType, FrameType, ModuleType
from typing import Any
from zipimport import zipimporter

from flowdap import cpython, hooks, origins, shadows
from flowdap.agent.agent import Agent
from flowdap.copies import content_of

# Modules that compile the user's files without the import system, and where they do it.
_SCRIPT_READERS = {
    "runpy": cpython.RUNPY_READERS,
    "_pytest.assertion.rewrite": ("_rewrite_test", "_read_pyc"),
}


class Loading:
    def __init__(self, agent: Agent, already_imported: set[str] | None) -> None:
        self._agent = agent
        self._already_imported = already_imported

    def hook(self) -> None:
        for loader in SourceFileLoader, zipimporter:
            hooks.around(loader, "get_code", self._import_code)
        for module, functions in _SCRIPT_READERS.items():
            hooks.when_imported(module, partial(self._follow_readers, functions))

    def catch_main(self, path: str) -> None:
        """For the script that the interpreter is about to read by itself."""
        self._catch_script(lambda frame: frame.f_globals.get("__name__") == "__main__", _peek(path))

    def _import_code(self, get_code: Callable[..., CodeType], *args: Any) -> CodeType:
        earlier = _peek(path := getattr(args[0], "path", ""))
        code = get_code(*args)
        if earlier is not None and _cache_may_be_stale(path):
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                code = args[0].source_to_code(earlier, path)
        self._give_way(code)
        return self._agent.adopt(code, earlier)

    def _follow_readers(self, functions: tuple[str, ...], module: ModuleType) -> None:
        """Each of the functions reads a file's code, which the module then runs."""

        def is_run_by_module(frame: FrameType) -> bool:
            return frame.f_back is not None and frame.f_back.f_globals is vars(module)

        def read(original: Callable[..., object], *args: Any, **kwargs: Any) -> object:
            earlier = _peek(next(filter(_is_source, args), None))
            if result := original(*args, **kwargs):
                self._catch_script(is_run_by_module, earlier)
            return result

        for name in functions:
            if hasattr(module, name):
                hooks.around(module, name, read)

    def _catch_script(
        self, is_expected: Callable[[FrameType], bool], earlier: bytes | None
    ) -> None:
        """For code that no import hook sees: waits for its frame to begin."""

        def profile(frame: FrameType, event: str, arg: object) -> None:
            if event == "call" and frame.f_code.co_name == "<module>" and is_expected(frame):
                sys.setprofile(None)
                self._give_way(frame.f_code)
                self._agent.adopt_running(frame, earlier)

        if sys.getprofile() is None:  # a profiler of the job's own comes first
            sys.setprofile(profile)

    def _give_way(self, loading: CodeType) -> None:
        if self._already_imported is not None and origins.is_users(loading.co_filename):
            already_imported, self._already_imported = self._already_imported, None
            shadows.give_way(already_imported)


def _cache_may_be_stale(path: str) -> bool:
    """Python misses a save that keeps the file's size and falls in the same second as the last."""
    with suppress(OSError):
        return os.path.getmtime(cache_from_source(path)) < os.path.getmtime(path) + 2
    return False


def _is_source(path: object) -> bool:
    return str(path).endswith(".py") and origins.is_users(str(path))


def _peek(path: object) -> bytes | None:
    return content_of(str(path)) if _is_source(path) and os.path.isfile(str(path)) else None
