"""Finds the user's own file, where a process runs an engine's copy of it or a member of a zip."""

import os
import zipimport
from collections.abc import Iterable, Iterator
from contextlib import suppress

from flowdap import origins


class _Originals(dict[str, str]):
    """By a code object's filename. An original has the same relative path and the same bytes."""

    def __init__(self) -> None:
        self._folders = {origins.real_path(""): None}

    def look_near(self, paths: Iterable[str]) -> None:
        """Originals are sought where the job started, and in the folders above these files."""
        folders = dict.fromkeys(folder for path in paths for folder in _folders_above(path))
        if folders.keys() - self._folders.keys():
            self._folders = folders | self._folders
            self.clear()

    def __missing__(self, filename: str) -> str:
        path = self[filename] = origins.real_path(filename)
        if origins.is_users(filename) and (holder := _holder_of(path)):
            with suppress(OSError, ImportError):
                self[filename] = (
                    self._find(os.path.relpath(path, holder), _read(path, holder)) or path
                )
        return self[filename]

    def _find(self, relative: str, content: bytes) -> str | None:
        for folder in self._folders:
            candidate = origins.real_path(os.path.join(folder, relative))
            with suppress(OSError):
                if not _holder_of(candidate) and _read(candidate, folder) == content:
                    return candidate
        return None


originals = _Originals()


def content_of(filename: str) -> bytes | None:
    """What is in the file that code was loaded from, now."""
    path = origins.real_path(filename)
    with suppress(OSError, ImportError):
        return _read(path, _holder_of(path) or "")
    return None


def _holder_of(path: str) -> str | None:
    """The zip, or the engine's folder of copies, that the file is in."""
    is_holder = origins.holds_copies if os.path.exists(path) else os.path.isfile
    return next(filter(is_holder, _folders_above(path)), None)


def _read(path: str, holder: str) -> bytes:
    if os.path.isfile(holder):
        return zipimport.zipimporter(holder).get_data(path)
    with open(path, "rb") as file:
        return file.read()


def _folders_above(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)
