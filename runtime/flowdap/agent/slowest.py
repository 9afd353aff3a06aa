"""The times of a UDF's slowest rows, and which rows only seem slow."""

from flowdap.wire.messages import SLOWEST_KEPT

SLOW_SECONDS = 0.001
"""A quicker row is never among them."""
_CLEARLY_SLOWER = 1.1
"""Or a UDF that slows down bit by bit would have every row looked at."""
_FEW_TIME_SLICES = 0.02
"""A longer row always counts, so that no coincidence can hide it."""


class Slowest:
    """In this process. Its threads share one, since a look at a row costs about a millisecond."""

    def __init__(self) -> None:
        self.threshold = SLOW_SECONDS
        self._kept: list[float] = []

    def add(self, seconds: float) -> None:
        self._kept.append(seconds)  # in place, as another thread may be here too
        self._kept.sort()
        del self._kept[:-SLOWEST_KEPT]
        if len(self._kept) == SLOWEST_KEPT:
            self.threshold = self._kept[0] * _CLEARLY_SLOWER


class CoreWatch:
    """For one seat. `off_core` is for how long its thread has not run, and `sleeps` how often it
    chose to stop. Only their differences mean anything."""

    def __init__(self) -> None:
        self._off_core, self._sleeps = 0.0, -1

    def mark(self, off_core: float, sleeps: int) -> None:
        self._off_core, self._sleeps = off_core, sleeps

    def excuse(self, seconds: float, off_core: float, sleeps: int) -> bool:
        """Sets a new mark. True if the thread has lost just this row's time since the last one,
        and without sleeping: then another thread had its core."""
        lost, has_slept = off_core - self._off_core, sleeps != self._sleeps
        self.mark(off_core, sleeps)
        is_explained = abs(seconds - lost) < SLOW_SECONDS and not has_slept
        return is_explained and SLOW_SECONDS < seconds < _FEW_TIME_SLICES
