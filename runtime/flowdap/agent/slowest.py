"""The times of a seat's slowest rows."""

from flowdap.wire.messages import SLOWEST_KEPT

SLOW_SECONDS = 0.001
"""A quicker row is never among them."""
_CLEARLY_SLOWER = 1.1
"""Or a UDF that slows down bit by bit would have every row looked at."""


class Slowest:
    def __init__(self) -> None:
        self.threshold = SLOW_SECONDS
        self._kept: list[float] = []

    def add(self, seconds: float) -> None:
        self._kept = sorted([*self._kept, seconds])[-SLOWEST_KEPT:]
        if len(self._kept) == SLOWEST_KEPT:
            self.threshold = self._kept[0] * _CLEARLY_SLOWER
