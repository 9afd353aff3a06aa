"""What has yet to be sent of tasks. To send each would cost as much again as to time it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap.wire.blackbox import BRIEFS_BYTES, LEDGER_HEAD, SERIAL, SIZE
from flowdap.wire.briefs import BRIEF, MAX_NAME_CHARACTERS
from flowdap.wording import abridged

if TYPE_CHECKING:
    from flowdap.udfs import NameTask


class Ledger:
    """It lies in the black box, as the engine may kill the process as soon as a task has ended."""

    __slots__ = ("_head", "_send", "_stints", "briefs", "free", "names")
    free: Iterator[int]
    """The places for briefs. To draw one is a single step, for which threads need no lock."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self.names: dict[int, NameTask] = {}
        """Of brief tasks, by place. They are put into words only when they are sent."""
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

    def add_brief(self, brief: bytes, name: NameTask | None) -> None:
        assert self.is_in_box
        while (at := next(self.free, None)) is None:
            self.send()
        self.briefs[at : at + BRIEF.size] = brief
        if name:
            self.names[at] = name

    def send(self, last: bytes = b"") -> None:
        free, self.free = self.free, iter(())  # first, as a streak writes without the lock
        head, briefs = self._head, self.briefs[: next(free, None)]
        stints = bytes(self._stints[: head[SIZE]]) + last
        try:
            if stints or briefs:
                names = [
                    (at // BRIEF.size, abridged(name(), MAX_NAME_CHARACTERS))
                    for at, name in self.names.copy().items()
                ]
                self._send(messages.Stints(head[SERIAL], stints, bytes(briefs), names))
        finally:
            briefs[:] = bytes(len(briefs))
            head[SIZE], self.names = 0, {}
            head[SERIAL] += 1  # only now, or a death would have them counted twice
            self._make_room()

    def _open(self, page: memoryview, serial: int) -> None:
        self._head, entries = page[: LEDGER_HEAD.size].cast("q"), page[LEDGER_HEAD.size :]
        self._head[SERIAL] = serial
        self._stints, self.briefs = entries[:-BRIEFS_BYTES], entries[-BRIEFS_BYTES:]
        self._make_room()

    def _make_room(self) -> None:
        self.free = iter(range(0, len(self.briefs), BRIEF.size))
