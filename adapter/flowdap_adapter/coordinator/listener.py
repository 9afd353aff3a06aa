"""The port that `listen` opens to other machines: TLS, with a certificate made for the run."""

import asyncio
import datetime
import ipaddress
import socket
import ssl
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from flowdap.abroad import package
from flowdap.wire import handshake, tls
from flowdap_adapter.coordinator.channel import Channel, Peer, Receiver
from flowdap_adapter.launch.address import Address

GREETING_SECONDS = 10
"""For the TLS handshake, the proof and the first message together."""

_FETCHER = "fetcher"


class Listener(NamedTuple):
    channel: Channel
    context: ssl.SSLContext
    greet: Callable[["RemotePeer", object], Receiver]


class RemotePeer(Peer):
    patience = GREETING_SECONDS
    roles = *Peer.roles, _FETCHER

    def __init__(self, listener: Listener) -> None:
        super().__init__(listener.channel)
        self.was_cut = False
        """The connection has timed out, where a process that ends would have closed it."""
        self._listener = listener
        self._tunnel = tls.Tunnel(listener.context)

    def data_received(self, data: bytes) -> None:
        was_open = self._tunnel.is_open
        try:
            data = self._tunnel.unseal(data)
        except OSError:
            self.close()
            return
        if not was_open:
            self._write(self._nonce if self._tunnel.is_open else b"")
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.was_cut = exc is not None and not isinstance(exc, ConnectionError)
        super().connection_lost(exc)

    def _begin(self) -> None:
        line = self._transport.get_extra_info("socket")
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tls.notice_cuts(line)

    def _write(self, data: bytes) -> None:
        super()._write(self._tunnel.seal(data))

    def _admit(self, role: str, nonces: bytes) -> None:
        if role == _FETCHER:
            self._deadline.cancel()  # the line may be slow
            self._write(len(package.packed()).to_bytes(4) + package.packed())
            self._transport.close()
        else:
            super()._admit(role, nonces)

    def _greet(self, hello: object) -> Receiver:
        return self._listener.greet(self, hello)


async def listen(
    channel: Channel, address: Address, greet: Callable[[RemotePeer, object], Receiver]
) -> handshake.Ticket:
    """Raises OSError. The ticket is left in the run's folder, for the driver to ship."""
    server = address.bind()
    certificate, context = make_identity(channel.folder)
    listener = Listener(channel, context, greet)
    host, port, *_ = server.getsockname()
    ticket = handshake.Ticket(
        channel.folder, _advertised(host), port, certificate, channel.secret, package.digest()
    )
    ticket.save(channel.folder)
    loop = asyncio.get_running_loop()
    channel.servers.append(
        await loop.create_server(lambda: RemotePeer(listener), sock=server, backlog=4096)
    )
    return ticket


def _advertised(bound: str) -> list[str]:
    """Only a worker can tell which of this machine's addresses it can reach, so it gets all."""
    if not (wildcard := ipaddress.ip_address(bound)).is_unspecified:
        return [bound]
    families = {socket.AF_INET, socket.AF_INET6} if wildcard.version == 6 else {socket.AF_INET}
    own = [
        ipaddress.ip_address(each.address)
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in families
    ]
    outer = [str(each) for each in own if not (each.is_loopback or each.is_link_local)]
    return outer or ["127.0.0.1"]


def make_identity(private_folder: str) -> tuple[str, ssl.SSLContext]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "flowdap")])
    # It dies with the run, so its dates only have to suit any worker's clock.
    dates = datetime.datetime(1970, 1, 1), datetime.datetime(9999, 12, 31)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(pem := serialization.Encoding.PEM)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version, context.num_tickets = ssl.TLSVersion.TLSv1_3, 0
    with tempfile.NamedTemporaryFile(dir=private_folder, buffering=0) as file:  # `ssl` needs one
        file.write(private + certificate)
        context.load_cert_chain(file.name)
    return certificate.decode(), context
