"""Numbers by which the client refers to frames and variables in any of the job's processes."""

import itertools
from typing import NamedTuple

from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.errors import Problem


class Target(NamedTuple):
    thread: Thread
    handle: int
    """The agent's own number for it."""


class Handles:
    """Never reuses a number, so a stale one is refused and cannot show something else."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._numbers = itertools.count(1)
        self._targets: dict[int, Target] = {}

    def add(self, thread: Thread, handle: int) -> int:
        number = next(self._numbers)
        self._targets[number] = Target(thread, handle)
        return number

    def __getitem__(self, number: int) -> Target:
        if number not in self._targets:
            raise Problem.STALE_HANDLE(what=self._what)
        return self._targets[number]

    def clear(self) -> None:
        self._targets.clear()
