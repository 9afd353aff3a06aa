"""How slow a row has to be to get among a UDF's slowest."""

from flowdap.wire.messages import SLOWEST_KEPT

SLOW_SECONDS = 0.001
"""A quicker row is never among them."""
_CLEARLY_SLOWER = 1.1
"""Or a UDF that slows down bit by bit would have every row looked at."""
_WORTH_A_LOOK = 0.1
"""To a row of so many seconds a look adds next to nothing, so it needs no such margin."""


class Slowest:
    """In this process. Its threads share one, since a look at a row costs up to a millisecond.

    A row that only waited for a core counts too. To tell it from one that computed would take a
    system call on every row.
    """

    def __init__(self) -> None:
        self.threshold = SLOW_SECONDS
        self._kept: list[float] = []

    def add(self, seconds: float) -> None:
        self._kept.append(seconds)  # in place, as another thread may be here too
        self._kept.sort()
        del self._kept[:-SLOWEST_KEPT]
        if len(self._kept) == SLOWEST_KEPT:
            least = self._kept[0]
            self.threshold = min(least * _CLEARLY_SLOWER, max(least, _WORTH_A_LOOK))
