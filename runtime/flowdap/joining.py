"""Puts the agent in a process that has been running the user's code already."""

import linecache
import os
import threading
import warnings
from collections import defaultdict
from contextlib import suppress
from types import CodeType

from flowdap import cpython, origins, startup, udfs
from flowdap.agent.agent import Agent
from flowdap.copies import content_of
from flowdap.edits.codes import walk

_lock = threading.Lock()
_taken: set[str] = set()


def join(run_folder: str) -> None:
    with _lock:
        if udfs.debugger is None and os.path.isdir(run_folder):
            startup.install(run_folder, already_imported=None)
            take_stock()


def take_stock() -> None:
    """Shows the agent the code that no import hook has: from before it came, or from a cell."""
    agent = udfs.debugger
    assert isinstance(agent, Agent)
    codes: defaultdict[str, list[CodeType]] = defaultdict(list)
    with agent.unobserved():
        agent.connect()
        running = (
            e.f_code for top in cpython.frames_by_thread().values() for e in cpython.stack(top)
        )
        for code in (*running, *(each.__code__ for each in cpython.functions_in(origins.is_users))):
            if origins.is_users(code.co_filename) and agent.version_of(code) is None:
                codes[code.co_filename].append(agent.breakpoints.store.original(code))
        for filename, found in codes.items():
            if is_cell := not os.path.exists(filename) or filename in _taken:
                _save_cell(filename)
            if text := content_of(filename):
                agent.adopt_loaded(found if is_cell else unchanged(found, text), text, is_cell)
        agent.recompile()


def _save_cell(filename: str) -> None:
    """A notebook names a file for each cell, and leaves it to a debugger to write it."""
    if filename not in _taken and (lines := linecache.getlines(filename)):
        with suppress(OSError):
            os.makedirs(os.path.dirname(filename), 0o700, exist_ok=True)
            descriptor = os.open(filename, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "w", encoding="utf-8") as file:
                file.writelines(lines)
            _taken.add(filename)


def unchanged(codes: list[CodeType], text: bytes) -> list[CodeType]:
    """The file may have been saved since it was loaded, and is then no guide to its code."""
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        fresh = set(walk(compile(text, codes[0].co_filename, "exec", dont_inherit=True)))
        return [each for each in codes if each in fresh]
    return []
