"""Broken contracts that the job goes on with: each is said once, and then counted."""

import os
from collections import Counter
from collections.abc import Callable, Iterable

from flowdap.wire.messages import Breach, Place, Tally
from flowdap.wording import counted
from flowdap_adapter.coordinator.filters import cause_of
from flowdap_adapter.coordinator.sources import Sources
from flowdap_adapter.coordinator.stops import Stop

_Cause = tuple[str, Place]


class Breaches:
    def __init__(self, sources: Sources, say: Callable[[str], None]) -> None:
        self._sources = sources
        self._say = say
        self._waived: set[_Cause] = set()
        self.known: dict[_Cause, Breach] = {}

    def waive(self, stop: Stop | None) -> None:
        """The user has let the engine have the value."""
        if stop and stop.failure and stop.failure.filter == "contract":
            self._waived.add(cause_of(stop.failure))

    def is_waived(self, stop: Stop) -> bool:
        return stop.failure is not None and cause_of(stop.failure) in self._waived

    def start_afresh(self) -> None:
        self._waived.clear()

    def note(self, tallies: Iterable[Tally]) -> None:
        for breach in (each.breach for each in tallies if each.breach):
            if (cause := (breach.kind, breach.place)) not in self.known:
                self.known[cause] = breach
                if cause not in self._waived:
                    self._say(f"Warning: {self._describe(breach)}")

    def counts(self, tallies: Iterable[Tally]) -> list[tuple[Breach, int]]:
        counts: Counter[_Cause] = Counter()
        for each in tallies:
            if each.breach:
                counts[each.breach.kind, each.breach.place] += each.calls
        return [(self.known[cause], count) for cause, count in counts.most_common()]

    def sum_up(self, tallies: Iterable[Tally]) -> None:
        if counts := self.counts(tallies):
            heading = f"{counted(sum(count for _, count in counts), 'result')} broke a contract:"
            lines = (f"  {count:,} at {self._describe(breach)}" for breach, count in counts)
            self._say("\n".join([heading, *lines]))

    def _describe(self, breach: Breach) -> str:
        place = breach.place
        return f"{os.path.basename(place.path)}:{self._sources.saved_line(place)}: {breach.text}"
