"""Finds the user's own file, where a process runs an engine's copy of it or a member of a zip."""

import itertools
import os
import warnings
import zipimport
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType

from flowdap import origins
from flowdap.edits import version_of_source

_MOST_FOLDERS_SEARCHED = 500
_NOT_SOURCES = (".", "__pycache__", "site-packages", "node_modules", "build")


class _Originals(dict[str, str]):
    """By a code object's filename. An original has the same relative path and the same bytes,
    or had them before it was edited."""

    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self.clear()
        self._near: dict[str, str] = {}
        """By folder, a file in it."""
        self._copies: set[str] = set()
        self._found: dict[str, str] = {}
        self._earlier: dict[tuple[str, str], None] = {}

    def note_versions(self, path: str, versions: Iterable[str]) -> None:
        """The job has run these texts of the file, so copies may have them still."""
        if news := {(path, each): None for each in versions if (path, each) not in self._earlier}:
            self._earlier = self._earlier | news
            self._doubt()

    def look_near(self, paths: Iterable[str]) -> None:
        """Originals are sought in the folders above these files, and below the job's first."""
        folders = {path.rpartition(os.sep)[0]: path for path in paths}
        if not folders.keys() <= self._near.keys():
            self._near = folders | self._near
            self._doubt()

    def pin(self, filename: str, path: str) -> None:
        """The original is on another machine, though perhaps at the same path."""
        self[filename] = self._found[filename] = path

    def known_as(self, path: str, version: str) -> str | None:
        """The original of a file on another machine, if the job is known to have run its text."""
        same = [original for original, earlier in self._earlier if earlier == version]
        return next(iter(namesakes(path, same)), None)

    def is_copy(self, filename: str) -> bool:
        return self[filename] != origins.real_path(filename) or filename in self._found

    def _doubt(self) -> None:
        """Seeks anew the originals that were not found. The others may be edited by now."""
        for filename in self._copies.difference(self._found):
            self.pop(filename, None)

    def __missing__(self, filename: str) -> str:
        path = self[filename] = origins.real_path(filename)
        if origins.is_users(filename) and (holder := _holder_of(path)):
            self._copies.add(filename)
            with suppress(OSError, ImportError):
                if original := self._find(os.path.relpath(path, holder), _read(path, holder)):
                    path = self[filename] = self._found[filename] = original
        return path

    def _find(self, relative: str, content: bytes) -> str | None:
        version = version_of_source(content)
        for path, earlier in self._earlier:
            if earlier == version and path.endswith(os.sep + relative) and not _holder_of(path):
                return path
        top = origins.real_path("")
        above = dict.fromkeys(itertools.chain(*map(_folders_above, self._near.values()), [top]))
        for folder in itertools.chain(above, folders_below(top)):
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


def text_behind(code: CodeType, earlier: bytes | None) -> bytes | None:
    """The text that a module was just compiled from: the file's, or what it held `earlier`."""
    text = content_of(code.co_filename)
    if earlier is not None and earlier != text:
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            if compile(earlier, code.co_filename, "exec", dont_inherit=True) == code:
                return earlier
    return text


def name_of(path: str) -> str:
    """As much of a path as any copy of the file has too."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.basename(folder), name) if name == "__init__.py" else name


def namesakes(path: str, candidates: Iterable[str]) -> list[str]:
    """Those whose paths end most like it come first."""
    alike = (each for each in candidates if name_of(each) == name_of(path))
    return sorted(alike, key=lambda each: -len(os.path.commonpath([_mirror(each), _mirror(path)])))


def folders_below(top: str) -> Iterator[str]:
    """The nearest first."""
    return itertools.islice(_folders_below(top), _MOST_FOLDERS_SEARCHED)


def _mirror(path: str) -> str:
    return os.sep.join(reversed(path.split(os.sep)))


def _holder_of(path: str) -> str | None:
    """The zip, or the engine's folder of copies, that the file is in."""
    is_holder = origins.holds_copies if os.path.exists(path) else os.path.isfile
    return next(filter(is_holder, _folders_above(path)), None)


def _read(path: str, holder: str) -> bytes:
    if os.path.isfile(holder):
        return zipimport.zipimporter(holder).get_data(path)
    with open(path, "rb") as file:
        return file.read()


def _folders_below(top: str) -> Iterator[str]:
    folders = [top]
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            inside = sorted(
                each.path
                for each in itertools.islice(entries, _MOST_FOLDERS_SEARCHED)
                if each.is_dir(follow_symlinks=False) and not each.name.startswith(_NOT_SOURCES)
            )
            folders += inside
            yield from inside


@lru_cache(maxsize=1024)
def _folders_above(path: str) -> tuple[str, ...]:
    parent = os.path.dirname(path)
    return () if parent == path else (parent, *_folders_above(parent))
