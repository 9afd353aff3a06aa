"""Notices a module that the driver has and a worker cannot import, and says how the two differ."""

import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder

from flowdap import cpython, origins, udfs

_MAX_FOLDERS = 8


class _LastResort:
    """It finds nothing. It is asked only when the usual finders have failed."""

    @classmethod
    def find_spec(cls, name: str, path: object, target: object = None) -> None:
        if path is not None or cls not in sys.meta_path or udfs.debugger is None:
            return
        frames = cpython.stack(cpython.get_frame(1))
        caller = next((each for each in frames if "importlib" not in each.f_code.co_filename), None)
        # Libraries try optional imports all the time. An unpickler's are not optional.
        if not caller or not (
            origins.is_users(caller.f_code.co_filename) or _loads(caller.f_code.co_name)
        ):
            return
        # Libraries add finders behind this one, as six does for pandas.
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        if not any(hasattr(each, "find_spec") and each.find_spec(name, None) for each in later):
            udfs.debugger.note_missing(name, _python(), list(map(str, sys.path)))


def watch() -> None:
    if _LastResort not in sys.meta_path:
        sys.meta_path.append(_LastResort)


def compare(module: str, python: str, path: Sequence[str]) -> str | None:
    """In the driver, of a worker. None if the module is missing here too."""
    spec = getattr(sys.modules.get(module), "__spec__", None) or PathFinder.find_spec(module)
    if spec is None:
        return None
    theirs = set(map(origins.real_path, path))
    lacking = [each for each in map(origins.real_path, map(str, sys.path)) if each not in theirs]
    listed = ", ".join(list(dict.fromkeys(lacking))[:_MAX_FOLDERS])
    return " ".join(
        [
            f"A worker cannot import {module}, which the driver has at {spec.origin or 'hand'}.",
            f"Both run {python}."
            if python == _python()
            else f"The worker runs {python}, and the driver {_python()}.",
            f"The worker's path lacks {listed}." if lacking else "Their paths are the same.",
        ]
    )


def _python() -> str:
    return f"{sys.executable} (Python {sys.version.split()[0]})"


def _loads(function: str) -> bool:
    words = "loads", "load_", "subimport", "deserializ", "register_remote"
    return any(word in function for word in words)
