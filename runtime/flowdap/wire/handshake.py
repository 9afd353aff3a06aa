"""How a process finds its coordinator, and how each proves to the other that it has the secret.

The coordinator sends a nonce. The caller sends its own and a proof over both. The coordinator
sends its proof. All three have a fixed size, and nothing is parsed until they check out.
"""

import json
import os
from collections.abc import Sequence
from typing import Any, Self

from flowdap.cpython import blake2b, compare_digest
from flowdap.records import Record
from flowdap.wire.framing import WireError

RUN_VARIABLE = "FLOWDAP_RUN"
"""Names the run's private folder. Environments end up on command lines, so it holds no secret."""

LINE_BUFFERING_VARIABLE = "FLOWDAP_LINE_BUFFERED"
"""Set when the job's output goes through a pipe to someone who is watching it."""

CUE = "\0"
"""Begins a line by which `flowdap attach --piped` asks for input. No other text can hold it."""

NONCE_BYTES = PROOF_BYTES = 32
TIMEOUT_SECONDS = 30

_FILE = "invitation.json"
_TICKET_FILE = "ticket.json"


class Invitation(Record):
    host: str
    port: int
    secret: str

    def save(self, folder: str) -> None:
        _save(self, os.path.join(folder, _FILE))

    @classmethod
    def load(cls, folder: str) -> Self:
        return cls(*_load(os.path.join(folder, _FILE)))


class Ticket(Record):
    """An invitation for other machines. It travels inside what the driver pickles for them."""

    run: str
    """The run's folder, which to them is only a name."""
    addresses: Sequence[str]
    port: int
    certificate: str
    secret: str
    digest: str
    """Of the runtime's text."""
    libraries: Sequence[str] = ()
    """The driver's folders whose code is not the user's."""

    def save(self, folder: str) -> None:
        _save(self, os.path.join(folder, _TICKET_FILE))

    @classmethod
    def find(cls, folder: str) -> Self | None:
        """None unless the run listens."""
        try:
            return cls(*_load(os.path.join(folder, _TICKET_FILE)))
        except OSError:
            return None


def _save(record: Record, path: str) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
        json.dump(list(record), file)


def _load(path: str) -> Any:
    """A process may outlive its run, and then any user can make a folder of that name."""
    with open(path, encoding="utf-8") as file:
        if os.fstat(file.fileno()).st_uid != os.geteuid():
            raise PermissionError(f"{path} is another user's")
        return json.load(file)


def new_nonce() -> bytes:
    return os.urandom(NONCE_BYTES)


def prove(secret: str, role: str, nonces: bytes) -> bytes:
    """`role` keeps one side's proof from being reflected as the other's."""
    return blake2b(role.encode() + nonces, key=secret.encode(), digest_size=PROOF_BYTES).digest()


def verify(secret: str, roles: Sequence[str], nonces: bytes, proof: bytes) -> str:
    """The role that was proved."""
    for role in roles:
        if compare_digest(proof, prove(secret, role, nonces)):
            return role
    raise WireError(f"the {roles[0]} does not know this run's secret")
