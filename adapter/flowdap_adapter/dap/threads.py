"""Which threads a client is told of. A job may start thousands that are gone within a moment."""

import asyncio
from collections.abc import Callable, Iterable

AT_ONCE = 100
"""After this many, a thread is announced only if it lasts, or at a stop."""
LASTING_SECONDS = 1


class ThreadNews:
    def __init__(self, announce: Callable[[str, int], None], is_behind: Callable[[], bool]) -> None:
        self._announce = announce
        self._is_behind = is_behind
        self._credit = AT_ONCE
        self._known: set[int] = set()
        self._untold: dict[int, asyncio.TimerHandle] = {}

    def started(self, thread: int) -> None:
        if self._credit:
            self._credit -= 1
            self._tell(thread)
        else:
            self._put_off(thread)

    def ended(self, thread: int) -> None:
        if timer := self._untold.pop(thread, None):
            timer.cancel()
        elif thread in self._known:
            self._known.remove(thread)
            self._announce("exited", thread)

    def listed(self, threads: Iterable[int]) -> None:
        """The client has these from a response, and needs to hear only of their end."""
        for thread in threads:
            self._note_known(thread)

    def tell_all(self) -> None:
        for thread in list(self._untold):
            self._tell(thread)

    def _put_off(self, thread: int) -> None:
        def look_again() -> None:
            (self._put_off if self._is_behind() else self._tell)(thread)

        self._untold[thread] = asyncio.get_running_loop().call_later(LASTING_SECONDS, look_again)

    def _tell(self, thread: int) -> None:
        self._note_known(thread)
        self._announce("started", thread)

    def _note_known(self, thread: int) -> None:
        self._known.add(thread)
        if timer := self._untold.pop(thread, None):
            timer.cancel()
