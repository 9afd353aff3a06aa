"""Writes a profile as the job runs, so that a run that is killed loses half a second of it."""

import asyncio
import os
import time
from collections.abc import Callable, Hashable
from functools import partial

from flowdap_adapter.recording import profile

_FLUSH_SECONDS = 0.5
_REWRITE_SECONDS = 5
"""Between two entries for one thing that keeps changing: the graph, or a task under way."""


class ProfileWriter:
    def __init__(
        self,
        folder: str,
        began: float,
        limit: int,
        graph: Callable[[], profile.Graph],
        say: Callable[[str], None],
    ) -> None:
        self._path = os.path.join(folder, profile.FILE)
        self._room, self._graph, self._say = limit, graph, say
        self._entries: list[profile.Entry] = [profile.Begin(began)]
        self._latest: dict[Hashable, profile.Entry] = {}
        self._known_udfs: set[str] = set()
        self._known_tasks: set[int] = set()
        self._rewrite_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._has_given_up = False

    def add(self, entry: profile.Entry) -> None:
        self._entries.append(entry)
        self._flush_soon()

    def replace(self, key: Hashable, entry: profile.Entry) -> None:
        self._latest[key] = entry
        self._flush_soon()

    def add_task(self, task: profile.Task) -> None:
        if task.udf not in self._known_udfs:
            self._known_udfs.add(task.udf)
            self._rewrite_at = 0
        if task.is_open and task.id in self._known_tasks:
            self.replace(task.id, task)
            return
        (self._known_tasks.add if task.is_open else self._known_tasks.discard)(task.id)
        self._latest.pop(task.id, None)
        self.add(task)

    def flush(self, *, whole: bool = True) -> None:
        entries, self._entries = self._entries, []
        if whole or time.monotonic() >= self._rewrite_at:
            entries += [*self._latest.values(), self._graph()]
            self._latest, self._rewrite_at = {}, time.monotonic() + _REWRITE_SECONDS
        if entries and not self._has_given_up:
            self._write(profile.encode(entries))

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.flush()
        self._has_given_up = True

    def _flush_soon(self) -> None:
        def tick() -> None:
            self._timer = None
            self.flush(whole=False)
            if self._latest:
                self._flush_soon()

        self._timer = self._timer or asyncio.get_running_loop().call_later(_FLUSH_SECONDS, tick)

    def _write(self, lines: bytes) -> None:
        self._room -= len(lines)
        if self._room < 0:
            self._give_up("it has reached its limit (--max-record-megabytes)")
            return
        try:
            with open(self._path, "ab", opener=partial(os.open, mode=0o600)) as file:
                file.write(lines)
        except OSError as error:
            self._give_up(str(error.strerror))

    def _give_up(self, reason: str) -> None:
        self._has_given_up = True
        self._say(f"The profile in {self._path} ends here: {reason}.")
