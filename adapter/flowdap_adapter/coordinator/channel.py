"""The coordinator's end of the control channel: a loopback port that only this run can use."""

import asyncio
import secrets
import tempfile
from collections.abc import Callable
from typing import Protocol, cast

from flowdap.wire import framing, handshake

_LOOPBACK = "127.0.0.1"
_REPLY_BYTES = handshake.NONCE_BYTES + handshake.PROOF_BYTES


class Receiver(Protocol):
    def received(self, message: object) -> None: ...
    def closed(self) -> None: ...


class Peer(asyncio.Protocol):
    """One connection. The first message after the handshake decides who receives the rest."""

    patience: float = handshake.TIMEOUT_SECONDS
    roles: tuple[str, ...] = ("caller",)

    def __init__(self, channel: "Channel") -> None:
        self._channel = channel
        self._nonce = handshake.new_nonce()
        self._unproven: bytes | None = b""
        self._unsent = b""
        self._decoder = framing.Decoder()
        self._receiver: Receiver | None = None

    def send(self, message: object, *, with_next: bool = False) -> None:
        """`with_next` spares a packet, and the agent a waking, where another is sure to follow."""
        self._unsent += self._channel.encode(message)
        if not with_next:
            data, self._unsent = self._unsent, b""
            if not self._transport.is_closing():
                self._write(data)

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._channel.peers.add(self)
        self._deadline = asyncio.get_running_loop().call_later(self.patience, self.close)
        self._begin()

    def data_received(self, data: bytes) -> None:
        try:
            self._decoder.feed(self._after_handshake(data))
            while (message := self._decoder.take()) is not None:
                if self._receiver:
                    self._receiver.received(message)
                else:
                    self._deadline.cancel()
                    self._receiver = self._greet(message)
        except framing.WireError:
            self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        self._channel.peers.discard(self)
        if self._receiver:
            self._receiver.closed()

    def _begin(self) -> None:
        self._write(self._nonce)

    def _write(self, data: bytes) -> None:
        self._transport.write(data)

    def _admit(self, role: str, nonces: bytes) -> None:
        self._write(handshake.prove(self._channel.secret, "coordinator", nonces))

    def _greet(self, hello: object) -> Receiver:
        return self._channel.greet(self, hello)

    def _after_handshake(self, data: bytes) -> bytes:
        if self._unproven is None:
            return data
        self._unproven += data
        if len(self._unproven) < _REPLY_BYTES:
            return b""
        reply, rest = self._unproven[:_REPLY_BYTES], self._unproven[_REPLY_BYTES:]
        secret, nonces = self._channel.secret, self._nonce + reply[: handshake.NONCE_BYTES]
        role = handshake.verify(secret, self.roles, nonces, reply[handshake.NONCE_BYTES :])
        self._unproven = None
        self._admit(role, nonces)
        return rest


class Channel:
    def __init__(self, greet: Callable[[Peer, object], Receiver]) -> None:
        self.greet = greet
        self.secret = secrets.token_hex(32)
        self.peers: set[Peer] = set()
        self._folder = tempfile.TemporaryDirectory(prefix="flowdap-")
        self._encoded: tuple[object, bytes] = None, b""
        self.servers: list[asyncio.Server] = []

    @property
    def folder(self) -> str:
        """Readable by this user alone. It holds the address and the secret."""
        return self._folder.name

    def encode(self, message: object) -> bytes:
        """Most messages go to one agent after another."""
        if message is not self._encoded[0]:
            self._encoded = message, framing.encode(message)
        return self._encoded[1]

    async def open(self) -> None:
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: Peer(self), _LOOPBACK, 0, backlog=4096)
        self.servers.append(server)
        port = server.sockets[0].getsockname()[1]
        handshake.Invitation(_LOOPBACK, port, self.secret).save(self.folder)

    def close(self) -> None:
        for server in self.servers:
            server.close()
        for peer in list(self.peers):
            peer.close()
        self._folder.cleanup()
