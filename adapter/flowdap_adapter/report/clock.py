"""The report's time axis, on which a run takes as long as it would have without its pauses."""

from bisect import bisect_right
from collections.abc import Iterable

from flowdap_adapter.recording.profile import Pause


class Clock:
    """Starts at `zero`, and stands still in a pause."""

    def __init__(self, zero: float, pauses: Iterable[Pause]) -> None:
        self._zero = zero
        self._starts: list[float] = []
        self._ends: list[float] = []
        self._paused_before = [0.0]
        for pause in sorted(pauses, key=lambda each: each.start):
            start = max(pause.start, self._ends[-1] if self._ends else zero)
            if pause.end > start:
                self._starts.append(start)
                self._ends.append(pause.end)
                self._paused_before.append(self._paused_before[-1] + pause.end - start)

    def __call__(self, time: float) -> float:
        over = bisect_right(self._ends, time)
        if over < len(self._starts):
            time = min(time, self._starts[over])
        return time - self._zero - self._paused_before[over]

    @property
    def pauses(self) -> list[tuple[float, float]]:
        """When each came, on this clock, and its seconds."""
        spans = zip(self._starts, self._ends, strict=True)
        return [(self(start), end - start) for start, end in spans]
