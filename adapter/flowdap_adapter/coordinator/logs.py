"""Keeps log points from flooding the client."""

import asyncio
from collections import Counter
from collections.abc import Callable
from time import monotonic

from flowdap.wording import counted

BURST = 10_000
LINES_A_SECOND = 200
_SUMMARY_SECONDS = 2


class LogLimit:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._credit, self._as_of = float(BURST), monotonic()
        self._left_out: Counter[str] = Counter()

    def admits(self, place: str) -> bool:
        now = monotonic()
        self._credit = min(self._credit + (now - self._as_of) * LINES_A_SECOND, BURST)
        self._as_of = now
        if self._credit >= 1:
            self._credit -= 1
            return True
        if not self._left_out:
            asyncio.get_running_loop().call_later(_SUMMARY_SECONDS, self.sum_up)
        self._left_out[place] += 1
        return False

    def sum_up(self) -> None:
        for place, count in self._left_out.items():
            self._say(f"Left out {counted(count, 'message')} of the log point at {place}.")
        self._left_out.clear()
