"""Which touch may have led to which, and the search through them.

A read depends on the earlier writes of the same thing, and a write on the earlier reads of its
task, unless it only removes. To list those pairs would take the square of the touches. So each
touch points only to its latest cause, and each cause to the one before it: two pointers a touch.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, Protocol

from flowdap_adapter.recording.profile import Touch
from flowdap_adapter.why.planned import PlannedTouch

WRITES = frozenset({"wrote", "added", "fed", "removed"})


_FEW_FOLDERS = 32


class Topology(Protocol):
    driver: Hashable
    has_many_machines: bool

    def udf_of(self, task: int) -> str | None: ...
    def process_of(self, task: int) -> Hashable: ...
    def machine_of(self, task: int) -> Hashable: ...
    def is_upstream(self, writer: str | None, reader: str | None) -> bool: ...


class Lineage:
    """Its nodes are numbered from 1, so that 0 is none."""

    def __init__(self, touches: Iterable[Touch], topology: Topology) -> None:
        in_order = sorted(touches, key=attrgetter("time"))
        self.touch = nodes = in_order[:1]
        self._cause = cause = [0]
        self._earlier = earlier = [0]
        self._last_read: dict[int, int] = {}
        last_read, sharing = self._last_read, _Sharing(in_order, topology)
        last_write: dict[Hashable, int] = {}
        for touch in in_order:
            task, name, how = touch.task, touch.name, touch.how
            is_plain = touch.kind == "file" and not name.startswith(sharing.intricate)
            if how in WRITES:
                for channel in (name,) if is_plain and how == "wrote" else sharing.written(touch):
                    cause.append(0 if how == "removed" else last_read.get(task, 0))
                    earlier.append(last_write.get(channel, 0))
                    last_write[channel] = len(nodes)
                    nodes.append(touch)
                continue
            for channel in (name,) if is_plain and how == "read" else sharing.read(touch):
                if write := last_write.get(channel):
                    cause.append(write)
                    earlier.append(last_read.get(task, 0))
                    last_read[task] = len(nodes)
                    nodes.append(touch)

    def search(self, tasks: Sequence[int]) -> Found:
        """Depth first, from the reads of these tasks. It visits each touch once."""
        cause, earlier = self._cause, self._earlier
        effect, order = [0] * len(cause), []
        # The nearest writes of every task come first, so that none is reached by a detour.
        for task in tasks:
            for read in self._and_earlier(self._last_read.get(task, 0)):
                for write in self._and_earlier(cause[read]):
                    if effect[write]:
                        break
                    effect[write] = read
                    order.append(write)
        nearest = order[:]
        for write in nearest:
            stack = [(cause[write], write)]
            while stack:
                node, parent = stack.pop()
                while node and not effect[node]:
                    effect[node] = parent
                    order.append(node)
                    if earlier[node]:
                        stack.append((earlier[node], parent))
                    node, parent = cause[node], node
        return Found(self.touch, effect, order)

    def _and_earlier(self, node: int) -> Iterator[int]:
        while node:
            yield node
            node = self._earlier[node]


class Found:
    def __init__(self, touch: list[Touch], effect: list[int], order: list[int]) -> None:
        self._touch, self._effect, self._order = touch, effect, order

    def writes(self) -> Iterator[tuple[int, Touch, Touch]]:
        """Each with its node, and the read that it was reached from. The nearest come first."""
        touch, effect = self._touch, self._effect
        for node in self._order:
            if touch[node].how in WRITES:
                yield node, touch[node], touch[effect[node]]

    def chain_to(self, node: int) -> list[Touch]:
        """From the read that the search began at: a read, a write, a read, and so on."""
        chain = []
        while node:
            chain.append(self._touch[node])
            node = self._effect[node]
        return chain[::-1]


class _Sharing:
    """A write goes into channels, and a read sees all that was written to its own, the last first.

    What is missing was removed, or else made in a place that the reader does not share.
    """

    def __init__(self, touches: list[Touch], topology: Topology) -> None:
        self._folders = {e.name for e in touches if e.name.endswith("/") and e.kind == "file"}
        is_simple = len(self._folders) <= _FEW_FOLDERS and not topology.has_many_machines
        self.intricate = tuple(self._folders) if is_simple else ("",)
        """A file whose path begins otherwise is written and read in one channel, its name."""
        self._topology = topology
        self._places: defaultdict[Hashable, dict[Any, None]] = defaultdict(dict)
        """Where a thing has been made: on which machines, in which processes or by which UDFs."""

    def written(self, touch: Touch) -> list[Hashable]:
        kind, name, is_gone = touch.kind, touch.name, touch.how == "removed"
        place = self._place_of(touch)
        channels: list[Hashable] = []
        if kind != "file" or self._topology.has_many_machines:
            self._places[kind, name, is_gone][place] = None
            channels.append((kind, name, is_gone, place))
        if kind == "file":
            channels.append(("gone", name) if is_gone else name)
            channels += (("within", folder) for folder in self._folders_above(name))
        return channels

    def read(self, touch: Touch) -> list[Hashable]:
        kind, name, is_gone = touch.kind, touch.name, touch.how != "read"
        own = self._place_of(touch)
        if isinstance(touch, PlannedTouch) and touch.makers:
            return [(kind, name, is_gone, udf) for udf in touch.makers]
        if kind == "column":
            writers = self._places[kind, name, is_gone]
            upstream = (udf for udf in writers if self._topology.is_upstream(udf, own))
            return [(kind, name, is_gone, udf) for udf in upstream]
        # One other place is example enough, and there may be as many as there are tasks.
        others = (e for e in reversed(self._places.get((kind, name, False), {})) if e != own)
        channels: list[Hashable] = [(kind, name, False, e) for e in islice(others, int(is_gone))]
        if kind == "env":
            inherited = dict.fromkeys([self._topology.driver, own])
            return channels + [(kind, name, is_gone, each) for each in inherited]
        paths = [*self._folders_above(name), name]
        if is_gone:
            return channels + [("gone", each) for each in paths]
        return [("within", name), *paths]

    def _place_of(self, touch: Touch) -> Any:
        if touch.kind == "column":
            return self._topology.udf_of(touch.task)
        if touch.kind == "env":
            return self._topology.process_of(touch.task)
        return self._topology.machine_of(touch.task)

    def _folders_above(self, name: str) -> Iterator[str]:
        end = len(name) - 1
        while (end := name.rfind("/", 0, max(end, 0))) >= 0:
            if (folder := name[: end + 1]) in self._folders:
                yield folder
