"""Lays the links that a plan needs."""

import resource
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from flowdap.workflow import batches
from flowdap.workflow.outbox import Sender
from flowdap.workflow.plan import Plan, Stage
from flowdap.workflow.processes.links import Inlet, Outlet
from flowdap.workflow.routing import Dealer, in_turn, sender_to

_FILES_PER_WORKER = 8
_FILES_FOR_THE_USER = 512


@dataclass
class Ports:
    """The ends of links that belong to one worker, one source, or the collector."""

    partitions: bool = False
    is_collected: bool = False
    inlets: list[tuple[int, Inlet]] = field(default_factory=list)
    consumers: list[list[Outlet]] = field(default_factory=list)

    def sender(self) -> Sender:
        if self.is_collected:
            return Dealer(self.consumers, batches.pack_bare)
        return sender_to(self.consumers, partitions=self.partitions)

    def close(self) -> None:
        for connection in self._sockets():
            connection.close()

    def sever(self) -> None:
        """Wakes any thread that waits on these, whichever processes have inherited them."""
        for connection in self._sockets():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _sockets(self) -> Iterator[socket.socket]:
        yield from (inlet.socket for _, inlet in self.inlets)
        yield from (outlet.socket for outlets in self.consumers for outlet in outlets)


class Wiring:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.collector = Ports()
        self.of: dict[Stage, list[Ports]] = {
            stage: [Ports(stage.partitions, stage is plan.collected) for _ in range(stage.workers)]
            for stage in plan.stages
        }

    def connect(self) -> None:
        edges = [
            (self.of[upstream], self.of[stage], port)
            for stage in self._plan.stages
            for port, upstream in enumerate(stage.inputs)
        ]
        if self._plan.collected is not None:
            edges.append((self.of[self._plan.collected], [self.collector], 0))
        links = sum(len(senders) * len(receivers) for senders, receivers, _ in edges)
        _allow_open_files(2 * links + _FILES_PER_WORKER * len(self._all()) + _FILES_FOR_THE_USER)
        for edge in edges:
            _link(*edge)

    def sever(self) -> None:
        for ports in self._all():
            ports.sever()

    def close(self) -> None:
        for ports in self._all():
            ports.close()

    def _all(self) -> list[Ports]:
        return [self.collector, *(ports for stage in self.of.values() for ports in stage)]


def _link(senders: list[Ports], receivers: list[Ports], port: int) -> None:
    for index, sender in enumerate(senders):
        sender.consumers.append(outlets := [])
        for receiver in in_turn(receivers, index):
            near, far = socket.socketpair()
            outlets.append(Outlet(near))
            receiver.inlets.append((port, Inlet(far)))


def _allow_open_files(count: int) -> None:
    """The usual soft limit of 1,024 is too low for two wide stages."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
