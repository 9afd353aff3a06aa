"""What has yet to be sent of tasks. To send each would cost as much again as to time it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap.wire.blackbox import BRIEFS_BYTES, LEDGER_HEAD, SERIAL, SIZE
from flowdap.wire.briefs import BRIEF

if TYPE_CHECKING:
    from flowdap.agent.clocks import Task
    from flowdap.udfs import NameTask


class Ledger:
    """It lies in the black box, as the engine may kill the process as soon as a task has ended."""

    __slots__ = ("_head", "_send", "_stints", "briefs", "briefs_end", "keys")

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self.briefs_end = 0
        self.keys: list[tuple[int, NameTask, object]] = []
        """Of brief tasks, with where each ends. They are put into words only when they are sent."""
        self._open(memoryview(bytearray(LEDGER_HEAD.size)), serial=1)

    @property
    def is_in_box(self) -> bool:
        """Until it is, it has no room, and sends each stint at once."""
        return len(self.briefs) > 0

    def move_into_box(self, page: memoryview) -> None:
        self._open(page, self._head[SERIAL])

    def add(self, stint: bytes) -> None:
        start = self._head[SIZE]
        end = start + len(stint)
        if end <= len(self._stints):
            self._stints[start:end] = stint
            self._head[SIZE] = end
        else:
            self.send(stint)

    def add_brief(self, brief: bytes, task: Task) -> None:
        if self.briefs_end == len(self.briefs):
            self.send()
        start, self.briefs_end = self.briefs_end, self.briefs_end + len(brief)
        self.briefs[start : self.briefs_end] = brief
        if task.name:
            self.keys.append((self.briefs_end, task.name, task.key))

    def send(self, last: bytes = b"") -> None:
        head = self._head
        stints, briefs = bytes(self._stints[: head[SIZE]]) + last, self.briefs[: self.briefs_end]
        if stints or briefs:
            names = [(end // BRIEF.size - 1, name(key)) for end, name, key in self.keys]
            try:
                self._send(messages.Stints(head[SERIAL], stints, bytes(briefs), names))
            finally:
                briefs[:] = bytes(len(briefs))
                head[SIZE], self.briefs_end, self.keys = 0, 0, []
                head[SERIAL] += 1  # last, or a death just now would have them counted twice

    def _open(self, page: memoryview, serial: int) -> None:
        self._head, entries = page[: LEDGER_HEAD.size].cast("q"), page[LEDGER_HEAD.size :]
        self._head[SERIAL] = serial
        self._stints, self.briefs = entries[:-BRIEFS_BYTES], entries[-BRIEFS_BYTES:]
