"""A blocking connection to the coordinator: any thread may send, and one receives."""

from __future__ import annotations

import select
import socket
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from flowdap.descriptors import moved_high
from flowdap.wire import framing, handshake

if TYPE_CHECKING:
    from flowdap.wire.tls import Tunnel


class Link:
    _socket: socket.socket
    _tunnel: Tunnel | None = None

    def __init__(self, invitation: handshake.Invitation | handshake.Ticket) -> None:
        self._sending = threading.RLock()
        self._unread = b""
        if isinstance(invitation, handshake.Ticket):
            self._dial_abroad(invitation)
        else:
            self._dial(invitation)
        self._socket.settimeout(None)
        self._decoder = framing.Decoder()
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def send(self, message: object) -> None:
        self._write(framing.encode(message))

    def receive(self, timeout: float | None = None) -> object:
        """The next message, or None if the line stays silent for `timeout` seconds."""
        while (message := self._decoder.take()) is None:
            if not self._poll.poll(timeout and timeout * 1000):
                return None
            self._decoder.feed(self._read())
        return message

    def close(self) -> None:
        """Closes this process's descriptor, which leaves a parent's connection as it is."""
        with suppress(OSError):  # the job may have closed it
            self._socket.close()

    def _dial(self, invitation: handshake.Invitation) -> None:
        self._take(socket.socket(), handshake.TIMEOUT_SECONDS)
        try:
            # An address in bytes spares every worker the import of the IDNA codec.
            self._socket.connect((invitation.host.encode(), invitation.port))
            self._prove(invitation.secret)
        except BaseException:
            self._socket.close()
            raise

    def _dial_abroad(self, ticket: handshake.Ticket) -> None:
        from flowdap.abroad import door
        from flowdap.wire import tls

        context = door.pinned_to(ticket.certificate)
        for line in door.connections(list(ticket.addresses), ticket.port):
            self._take(line, door.HANDSHAKE_SECONDS)
            tunnel = self._tunnel = tls.Tunnel(context)
            try:
                tls.notice_cuts(self._socket)
                self._unread = tunnel.unseal(b"")
                while not tunnel.is_open:
                    self._write(b"")
                    self._unread += self._read()
                self._write(b"")
                return self._prove(ticket.secret)
            except OSError:  # on this network, that address may be another machine's
                self._socket.close()
        return None

    def _take(self, line: socket.socket, timeout: float) -> None:
        self._socket = socket.socket(fileno=moved_high(line.detach()))
        self._socket.settimeout(timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _prove(self, secret: str) -> None:
        ours = handshake.new_nonce()
        nonces = self._read_exactly(handshake.NONCE_BYTES) + ours
        self._write(ours + handshake.prove(secret, "caller", nonces))
        handshake.verify(secret, ["coordinator"], nonces, self._read_exactly(handshake.PROOF_BYTES))

    def _write(self, data: bytes) -> None:
        with self._sending:
            data = self._tunnel.seal(data) if self._tunnel else data
            # A job may have restored SIGPIPE's default action, which would kill it.
            self._socket.sendall(data, socket.MSG_NOSIGNAL)

    def _read(self) -> bytes:
        if data := self._socket.recv(1 << 16):
            return self._tunnel.unseal(data) if self._tunnel else data
        raise ConnectionError("the coordinator has hung up")

    def _read_exactly(self, size: int) -> bytes:
        """For the handshake, after which the coordinator waits to be greeted."""
        while len(self._unread) < size:
            self._unread += self._read()
        data, self._unread = self._unread[:size], self._unread[size:]
        return data
