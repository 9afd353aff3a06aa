"""A blocking connection to the coordinator: any thread may send, and one receives."""

import select
import socket
import threading
from contextlib import suppress

from flowdap.descriptors import moved_high
from flowdap.wire import framing, handshake


class Link:
    def __init__(self, invitation: handshake.Invitation) -> None:
        self._socket = socket.socket(fileno=moved_high(socket.socket().detach()))
        try:
            self._dial(invitation)
        except BaseException:
            self._socket.close()
            raise
        self._decoder = framing.Decoder()
        self._sending = threading.RLock()
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def send(self, message: object) -> None:
        frame = framing.encode(message)
        with self._sending:
            # A job may have restored SIGPIPE's default action, which would kill it.
            self._socket.sendall(frame, socket.MSG_NOSIGNAL)

    def receive(self, timeout: float | None = None) -> object:
        """The next message, or None if the line stays silent for `timeout` seconds."""
        while (message := next(iter(self._decoder), None)) is None:
            if not self._poll.poll(timeout and timeout * 1000):
                return None
            self._decoder.feed(self._read(1 << 16))
        return message

    def close(self) -> None:
        """Closes this process's descriptor, which leaves a parent's connection as it is."""
        with suppress(OSError):  # the job may have closed it
            self._socket.close()

    def _dial(self, invitation: handshake.Invitation) -> None:
        self._socket.settimeout(handshake.TIMEOUT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # An address in bytes spares every worker the import of the IDNA codec.
        self._socket.connect((invitation.host.encode(), invitation.port))
        ours = handshake.new_nonce()
        nonces = self._read_exactly(handshake.NONCE_BYTES) + ours
        self._socket.sendall(ours + handshake.prove(invitation.secret, "caller", nonces))
        proof = self._read_exactly(handshake.PROOF_BYTES)
        handshake.verify(invitation.secret, "coordinator", nonces, proof)
        self._socket.settimeout(None)

    def _read(self, at_most: int) -> bytes:
        if data := self._socket.recv(at_most):
            return data
        raise ConnectionError("the coordinator has hung up")

    def _read_exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            data += self._read(size - len(data))
        return data
