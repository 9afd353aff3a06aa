"""What the control channel adds between machines: encryption, and noticing a cut."""

import socket
import ssl
import threading
from contextlib import suppress

CUT_SECONDS = 10


class Tunnel:
    """One end of a TLS connection, with no I/O. Any thread may use it, unlike an `SSLSocket`."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self.is_open = False
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        is_server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self._tls = context.wrap_bio(self._incoming, self._outgoing, is_server)
        self._lock = threading.RLock()

    def seal(self, data: bytes = b"") -> bytes:
        """What to send: `data`, after whatever the handshake has to say."""
        with self._lock:
            if data:
                self._tls.write(data)
            return self._outgoing.read()

    def unseal(self, received: bytes) -> bytes:
        """Raises OSError."""
        pieces = []
        with self._lock, suppress(ssl.SSLWantReadError):
            self._incoming.write(received)
            if not self.is_open:
                self._tls.do_handshake()
                self.is_open = True
            while piece := self._tls.read(1 << 14):
                pieces.append(piece)
        return b"".join(pieces)


def notice_cuts(line: socket.socket) -> None:
    """The kernels keep watch, so a process that keeps the GIL is not taken for lost."""
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    options = {
        "TCP_KEEPIDLE": CUT_SECONDS // 2,
        "TCP_KEEPINTVL": 1,
        "TCP_KEEPCNT": CUT_SECONDS // 2,
        "TCP_USER_TIMEOUT": CUT_SECONDS * 1000,
    }
    for name, value in options.items():
        if hasattr(socket, name):
            line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
