"""Whose deed it was, and whether it is news."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from time import time
from types import FrameType
from typing import TYPE_CHECKING

from flowdap import cpython, origins
from flowdap.agent.gate import is_gate
from flowdap.wire.blackbox import COUNTS, ENDED
from flowdap.wire.messages import Deed

if TYPE_CHECKING:
    from flowdap.agent.stints import Stint

READS = "read", "missed", "opened"

_MOST_DEEDS = 10_000
_MOST_FOLDERS = 20
_MOST_RECENT = 20
_BURST = 2000
_DEEDS_A_SECOND = 100

# What these do on the job's behalf is their own business.
_MACHINERY = frozenset(
    {"importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport", "linecache"}
    | {"multiprocessing", "concurrent", "pyspark", "py4j", "ray", "dask", "distributed"}
)
_WHOLE_ENVIRONMENT = frozenset({"ItemsView.__iter__", "ValuesView.__iter__", "_Environ.copy"})
_SPIES = "flowdap.agent.footprints.spies", "flowdap.hooks"


class Allowance:
    """How many more deeds a process may report. It keeps the cost of a million to about 1%."""

    def __init__(self) -> None:
        self.left: float = _BURST
        self._since = time()

    @property
    def is_low(self) -> bool:
        return self.left < _DEEDS_A_SECOND

    def renew(self) -> None:
        before, self._since = self._since, time()
        self.left = min(_BURST, max(0, self.left) + max(0, self._since - before) * _DEEDS_A_SECOND)


class Trail:
    """The deeds of one stint or, with none, of a process outside its UDFs."""

    __slots__ = ("counts", "databases", "folders", "id", "recent", "seen", "stint")

    def __init__(self, id: int, stint: Stint | None) -> None:
        self.id, self.stint = id, stint
        self.counts = stint.seat.calls if stint else [0] * COUNTS
        self.seen: dict[Deed, int] = {}
        """With how many calls had ended when it was last done."""
        self.recent: deque[tuple[Deed, int]] | None = None
        """The last reads for which there was no room or allowance. Few tasks have any."""
        self.folders: set[str] = set()
        self.databases: dict[str, tuple[float, object]] = {}
        """Files that native code holds open, with when and in what state they were found."""

    @property
    def is_full(self) -> bool:
        return len(self.seen) >= _MOST_DEEDS

    def keep_recent(self, read: Deed) -> None:
        if self.recent is None:
            self.recent = deque(maxlen=_MOST_RECENT)
        self.recent.append((read, self.counts[ENDED]))

    def overflow(self, deed: Deed) -> Deed | None:
        """The write is one too many. Returns what has to be reported all the same."""
        if deed[0] == "env":
            return None if self.is_full else deed
        folder = deed[1].rpartition(os.sep)[0]
        if folder in self.folders or len(self.folders) >= _MOST_FOLDERS:
            return None
        self.folders.add(folder)
        return "file", folder or os.curdir, "wrote folder"

    def hold(self, path: str) -> None:
        self.databases[path] = time(), _state_of(path)

    def changed_databases(self) -> Iterator[tuple[str, float]]:
        for path, (since, state) in list(self.databases.items()):
            if _state_of(path) != state:
                del self.databases[path]
                yield path, since


def is_jobs_own(frame: FrameType | None) -> bool:
    """Whether the user's code asked for what the spy at `frame` saw, perhaps through libraries."""
    for each in cpython.stack(frame):
        code, module = each.f_code, each.f_globals.get("__name__")
        if module in _SPIES:
            continue
        if origins.is_users(code.co_filename) or is_gate(each):
            return True
        is_machinery = str(module).partition(".")[0] in _MACHINERY
        if is_machinery or code.co_qualname in _WHOLE_ENVIRONMENT:
            return False
        if origins.is_ours(code.co_filename):
            return False
    return False


def _state_of(database: str) -> object:
    """An empty file is no change: SQLite makes those just to read."""
    state = []
    for path in database, f"{database}-wal":
        with suppress(OSError):
            if (found := os.stat(path)).st_size:
                state.append((found.st_mtime_ns, found.st_size))
    return state
