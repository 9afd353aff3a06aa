"""A row in flight, and how it is put into words. Only `value` holds data."""

import linecache
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from flowdap.replay.folder import inert
from flowdap.wire import messages
from flowdap_adapter.coordinator.blackbox import Batch, BlackBox, Counts, Frame
from flowdap_adapter.coordinator.roster import Thread

_MAX_FRAMES = 20


@dataclass
class Flight:
    thread: Thread
    udf: str
    slot: int
    counts: Counts
    batch: Batch | None = None
    frames: Sequence[Frame] = ()
    value: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)

    @property
    def who(self) -> str:
        thread, pid = self.thread, self.thread.process.pid
        return f"worker {thread.worker} (pid {pid})" if thread.worker else f"the driver (pid {pid})"

    @property
    def location(self) -> dict[str, object]:
        return dict(self.batch.label.location) if self.batch else {}

    @property
    def which_row(self) -> str:
        where = ", ".join(f"{name} {value}" for name, value in self.location.items())
        shape = f", a {self.facts['shape']}" if "shape" in self.facts else ""
        first, last = self.counts.begun, self.counts.begun_at_most
        is_known = shape or first >= last  # a process that can describe its row has counted it
        which = f"its row {first:,}" if is_known else f"one of its rows {first:,} to {last:,}"
        return f"{which}{where and f' ({where})'}{shape}"

    def question(self, *, with_value: bool) -> messages.FindRow | None:
        """What to ask the driver, if the engine has kept the row."""
        if not (self.batch and self.batch.payload):
            return None
        label, payload, before = self.batch
        index = self.counts.begun - before.get(self.slot, Counts(0, 0)).begun - 1
        return messages.FindRow(label.finder, label.hints, payload, self.udf, index, with_value)

    def hear(self, testimony: object) -> None:
        if isinstance(testimony, messages.Testimony):
            self.facts, self.value = testimony.facts, testimony.value
            self.frames, self.blobs = testimony.frames or self.frames, dict(testimony.blobs)

    def report(self, headline: str, *remarks: str) -> tuple[str, str]:
        """With the row's value, and without."""
        value = [] if self.value is None else [f"row = {self.value}"]
        return self._report(headline, value, remarks), self._report(headline, [], remarks)

    def _report(self, headline: str, lines: list[str], remarks: Sequence[str]) -> str:
        if omitted := len(self.frames[_MAX_FRAMES:]):
            lines.append(f"({omitted} outer frames)")
        for path, line, name in reversed(self.frames[:_MAX_FRAMES]):
            lines.append(f'File "{path}", line {line}, in {name}')
            linecache.checkcache(path)
            if source := linecache.getline(path, line).strip():
                lines.append(f"  {source}")
        indented = (f"  {line}" for line in [*lines, *remarks] if line)
        return "\n".join(map(inert, [headline, *indented]))


def read_counts(box: BlackBox, threads: Sequence[Thread]) -> dict[int, Counts]:
    slots = (each.slot or 0 for thread in threads for each in thread.state.tallies)
    return box.counts(max(slots, default=-1) + 1)


def in_flight(threads: Iterable[Thread], counts: dict[int, Counts]) -> list[Flight]:
    return [
        Flight(thread, each.udf, slot, counts[slot])
        for thread in threads
        for each in thread.state.tallies
        if (slot := each.slot) is not None and slot in counts
        if counts[slot].begun > counts[slot].ended
    ]


def add_batch(flights: Iterable[Flight], box: BlackBox) -> None:
    """An engine's batch is for the main thread, and says nothing of UDFs called inside a UDF."""
    mains = [flight for flight in flights if flight.thread.state.is_main]
    if len(mains) == 1:
        mains[0].batch = box.batch()
