"""Which objects a call has in common with the calls that overlap it in other threads.

A call keeps its input alive, so an id that two overlapping calls both know is one object.
"""

import os
from _thread import RLock
from collections.abc import Iterable

from flowdap.snapshots.facets import Entry
from flowdap.snapshots.walk import UNSAVED

lock = RLock()
"""Held while an input is restored, so that no call begins on an object that is being rewritten."""

_open: set["Claim"] = set()


class Claim:
    """Opened before the input is saved: a whole other call may run while that is being done."""

    __slots__ = ("_ids", "_is_partial", "met_unknown", "shared")

    def __init__(self) -> None:
        self.shared: set[int] = set()
        self.met_unknown = False
        """An overlapping call had an input that was not looked at in full."""
        self._ids: set[int] | None = None
        self._is_partial = False
        with lock:
            _open.add(self)

    def stake(self, log: list[Entry] | None, arguments: Iterable[object]) -> None:
        ids = set(map(id, arguments))
        for value, facet, _ in log or ():
            ids.add(id(value))
            if facet is UNSAVED:
                self._is_partial = True
        with lock:
            self._ids = ids
            self.shared &= ids
            for other in tuple(_open):
                if other is not self:
                    common = ids if other._ids is None else ids & other._ids
                    other.shared |= common
                    other.met_unknown |= self._is_partial
                    self.met_unknown |= other._is_partial
                    if other._ids is not None:
                        self.shared |= common

    def close(self) -> None:
        _open.discard(self)


def _after_fork() -> None:
    global lock
    lock = RLock()
    _open.clear()


os.register_at_fork(after_in_child=_after_fork)
