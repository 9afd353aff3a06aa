"""Finds the user's own file, where a process runs an engine's copy of it or a member of a zip."""

import os
import zipimport
from collections.abc import Iterable, Iterator
from contextlib import suppress

from flowdap import origins


class Originals(dict[str, str]):
    """By a code object's filename. An original has the same relative path and the same bytes."""

    def __init__(self, near: Iterable[str] = ()) -> None:
        """Looks in the folders above the files `near`, and in the one where the job started."""
        folders = [folder for path in near for folder in _folders_above(path)]
        self._folders = dict.fromkeys([*folders, origins.real_path("")])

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
