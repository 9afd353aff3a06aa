"""Whose code a file is: the user's, a library's, or flowdap's own."""

import os
import sys
from collections.abc import Iterable
from functools import lru_cache

from flowdap.callables import Function, dissect
from flowdap.probes import GENERATED_FILENAME

_OURS = os.path.join(os.path.dirname(os.path.realpath(__file__)), "")
BOOT_FOLDER = os.path.join(_OURS, "boot")
"""On a process's PYTHONPATH, it starts the agent."""
_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})
_CYTHON_SOURCES = (".pyx", ".pxi")  # tracebacks name them by the paths that they were built at
_library_folders = [os.path.dirname(os.path.realpath(os.__file__))]
_STANDARD_LIBRARY = os.path.join(_library_folders[0], "")
_copy_folder_prefixes: set[str] = set()
_claimed: set[str] = set()
_STARTED_IN = os.path.abspath("")


@lru_cache(maxsize=1 << 16)
def real_path(filename: str) -> str:
    """One spelling for each file. `filename` is a code object's, so it may be no path at all."""
    if filename.startswith("<"):
        return filename
    folder, name = os.path.split(os.path.join(_STARTED_IN, filename))
    path = os.path.join(_real_folder(folder), name)
    is_plain = name not in ("", os.curdir, os.pardir) and not os.path.islink(path)
    return path if is_plain else os.path.realpath(path)


@lru_cache(maxsize=1 << 16)
def is_ours(filename: str) -> bool:
    return filename == GENERATED_FILENAME or real_path(filename).startswith(_OURS)


@lru_cache(maxsize=1 << 16)
def is_users(filename: str) -> bool:
    if filename.startswith(_STANDARD_LIBRARY) and os.pardir not in filename:
        return False  # every import asks, and this takes no system call
    path = real_path(filename)
    return _is_claimed(path) or not (
        filename.startswith("<")
        or filename.endswith(_CYTHON_SOURCES)
        or is_ours(filename)
        or _PACKAGE_FOLDERS.intersection(path.split(os.sep))
        or any(path.startswith(os.path.join(folder, "")) for folder in _library_folders)
        or _is_installed_script(path)
    )


def is_users_function(function: Function) -> bool:
    """Whether calling it comes down to the user's code, through any partial or decorator."""
    entry = dissect(function).entry
    return entry is not None and is_users(entry.__code__.co_filename)


def is_shown(filename: str, just_my_code: bool) -> bool:
    """Whether the debugger may stop in the file."""
    if just_my_code:
        return is_users(filename)
    return not (filename.startswith("<") or is_ours(filename))


def add_library(folder: str) -> None:
    """For an engine that is installed outside `site-packages`."""
    if (path := os.path.realpath(folder)) not in _library_folders:
        _library_folders.append(path)
        is_users.cache_clear()


def claim(paths: Iterable[str]) -> None:
    """These are the user's files on another machine. Here they may be in an installed package."""
    for parts in (path.split(os.sep) for path in paths):
        _claimed.update(os.sep.join(parts[start:]) for start in range(1, len(parts)))
    is_users.cache_clear()


def forget_claims() -> None:
    _claimed.clear()
    is_users.cache_clear()


def library_folders() -> list[str]:
    return _library_folders[:]


def add_copy_folders(*prefixes: str) -> None:
    """For an engine that runs copies of the user's files, from folders whose names begin so."""
    _copy_folder_prefixes.update(prefixes)


def holds_copies(folder: str) -> bool:
    return os.path.basename(folder).startswith(tuple(_copy_folder_prefixes))


_real_folder = lru_cache(maxsize=1 << 12)(os.path.realpath)  # each import asks about its file


def _is_claimed(path: str) -> bool:
    _, inside, name = path.rpartition(f"-packages{os.sep}")
    return bool(inside) and name in _claimed


def _is_installed_script(path: str) -> bool:
    return os.path.dirname(path) == real_path(os.path.join(sys.prefix, "bin"))
