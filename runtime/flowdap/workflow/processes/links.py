"""A bounded, one-way stream of batches between two processes, on a socket pair.

The driver keeps both ends open for the whole run. So a process that exits, whether done or dead,
breaks no link: its peers go on or wait, and the supervisor alone says what happened.
"""

import select
import socket
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Self, TypeVar

from flowdap.workflow import routing
from flowdap.workflow.batches import Batch
from flowdap.workflow.errors import PeerLost

_LENGTH = struct.Struct("!Q")
_END = b""
_RECEIPT = b"."
_MOST_PARTS = 1024  # IOV_MAX

E = TypeVar("E", bound="Endpoint")


class Endpoint:
    """A socket that carries whole messages."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        self.socket = connection

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.socket,)

    def write(self, *parts: bytes | memoryview) -> None:
        length = sum(map(len, parts))
        parts = _LENGTH.pack(length), *parts
        with _peer:
            sent = self.socket.sendmsg(parts[:_MOST_PARTS], (), socket.MSG_NOSIGNAL)
            if sent < _LENGTH.size + length:  # there were too many, or a signal came
                self.socket.sendall(memoryview(b"".join(parts))[sent:], socket.MSG_NOSIGNAL)

    def read(self) -> bytes:
        (length,) = _LENGTH.unpack(self._read_exactly(_LENGTH.size))
        return self._read_exactly(length)

    def _read_exactly(self, length: int) -> bytes:
        parts = []
        with _peer:
            while length:
                if not (part := self.socket.recv(length, socket.MSG_WAITALL)):
                    raise PeerLost
                parts.append(part)
                length -= len(part)
        return b"".join(parts)


class Outlet(Endpoint, routing.Outlet):
    """A link's sending end."""

    unfinished = 0

    def post(self, batch: Batch) -> None:
        self.write(*batch.parts)
        self.unfinished += 1

    def end(self) -> None:
        self.write(_END)

    @classmethod
    def take_receipts(cls, outlets: Sequence[Self], *, wait: bool) -> None:
        for outlet in readable(outlets, wait=wait):
            with _peer:
                if not (receipts := outlet.socket.recv(routing.WINDOW)):
                    raise PeerLost
            outlet.unfinished -= len(receipts)


class Inlet(Endpoint):
    """A link's receiving end."""

    def acknowledge(self) -> None:
        with _peer:
            self.socket.sendall(_RECEIPT, socket.MSG_NOSIGNAL)


def receive(inlets: Iterable[tuple[int, Inlet]]) -> Iterator[tuple[int, bytes]]:
    """Batches with their ports, as they arrive, until every link has ended."""
    ports = {inlet: port for port, inlet in inlets}
    while ports:
        for inlet in readable(list(ports)) if len(ports) > 1 else list(ports):
            if (payload := inlet.read()) == _END:
                del ports[inlet]
            else:
                yield ports[inlet], payload
                inlet.acknowledge()


def readable(endpoints: Sequence[E], *, wait: bool = True) -> list[E]:
    poller = select.poll()
    for endpoint in endpoints:
        poller.register(endpoint.socket, select.POLLIN)
    ready = dict(poller.poll(None if wait else 0))
    return [endpoint for endpoint in endpoints if endpoint.socket.fileno() in ready]


class _Peer:
    """Around a use of a socket. A generator would cost more than the use does."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, ConnectionError):
            raise PeerLost from error


_peer = _Peer()
