"""Hooks into an engine's private parts. If any is not as expected, the job runs undebugged."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from types import ModuleType
from typing import Any

from flowdap import cpython, hooks, udfs


class Fitting:
    """One engine's hooks."""

    def __init__(self, title: str, package: str, tested: str) -> None:
        self.fits = True
        self._title, self._package, self._tested = title, package, tested

    def around(
        self, module: str, path: str, replacement: Callable[..., Any], *, takes: str = ""
    ) -> None:
        """As `hooks.around`, once the module is imported. `path` is `function` or `Class.method`.

        `takes` names the parameters that the original must begin with.
        """
        hooks.when_imported(module, partial(self._fit, path, replacement, takes.split()))

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Around our own use of private parts, never a call of the original. Nothing escapes."""
        assert udfs.debugger is not None
        with udfs.debugger.unobserved():
            try:
                yield
            except Exception as error:
                self._give_up(f"{type(error).__name__}: {error}")

    def _fit(
        self, path: str, replacement: Callable[..., Any], takes: list[str], module: ModuleType
    ) -> None:
        def if_fitting(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            try:
                return (
                    replacement(original, *args, **kwargs)
                    if self.fits
                    else original(*args, **kwargs)
                )
            except BaseException as error:
                if self.fits:
                    cpython.hide_current_frame(error)  # `hooks.around` hides two more
                raise

        with self.probing():
            *outer, name = path.split(".")
            owner = reduce(getattr, outer, module)
            found = list(inspect.signature(getattr(owner, name)).parameters)
            if found[: len(takes)] != takes:
                raise TypeError(f"{module.__name__}.{path} takes ({', '.join(found)})")
            hooks.around(owner, name, if_fitting)

    def _give_up(self, reason: str) -> None:
        if self.fits and udfs.debugger:
            self.fits = False
            version = getattr(sys.modules.get(self._package), "__version__", "of this version")
            udfs.debugger.notify(
                f"{self._title} {version} is not built as flowdap expects ({reason}), so its UDFs "
                f"run undebugged. flowdap is tested with {self._tested}."
            )
