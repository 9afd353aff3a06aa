"""The processes that the user's own code forks. They hear of no edit until they run a UDF."""

import os
import select
import weakref
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

from flowdap import cpython, origins

_STARTERS = {f"multiprocessing.{each}" for each in ("popen_fork", "context", "process")}

_processes: "weakref.WeakKeyDictionary[Any, str]" = weakref.WeakKeyDictionary()
_bare: set[str] = set()


def running() -> Iterator[tuple[int | None, str]]:
    """Each one's id and where it was forked. Of a bare `os.fork`, only the place is known."""
    yield from ((None, place) for place in sorted(_bare))
    for process, place in list(_processes.items()):
        with suppress(ValueError):  # closed, or still starting
            ended = select.poll()  # `is_alive` would reap it behind the job's back
            ended.register(process.sentinel, select.POLLIN)
            if not ended.poll(0):
                yield process.pid, place


def _note() -> None:
    frame: FrameType | None = cpython.get_frame().f_back
    start = None
    while frame and frame.f_globals.get("__name__") in _STARTERS:
        start, frame = frame, frame.f_back
    if frame and origins.is_users(frame.f_code.co_filename):
        place = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        if start is None:
            _bare.add(place)
        else:
            with suppress(KeyError, TypeError):
                _processes[start.f_locals["self"]] = place


def _forget() -> None:
    _processes.clear()
    _bare.clear()


os.register_at_fork(after_in_parent=_note, after_in_child=_forget)
