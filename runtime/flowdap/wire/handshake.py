"""How a process finds its coordinator, and how each proves to the other that it has the secret.

The coordinator sends a nonce. The caller sends its own and a proof over both. The coordinator
sends its proof. All three have a fixed size, and nothing is parsed until they check out.
"""

import json
import os
from typing import Self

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


class Invitation(Record):
    host: str
    port: int
    secret: str

    def save(self, folder: str) -> None:
        descriptor = os.open(os.path.join(folder, _FILE), os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "w", encoding="utf-8") as file:
            json.dump(list(self), file)

    @classmethod
    def load(cls, folder: str) -> Self:
        with open(os.path.join(folder, _FILE), encoding="utf-8") as file:
            return cls(*json.load(file))


def new_nonce() -> bytes:
    return os.urandom(NONCE_BYTES)


def prove(secret: str, role: str, nonces: bytes) -> bytes:
    """`role` keeps one side's proof from being reflected as the other's."""
    return blake2b(role.encode() + nonces, key=secret.encode(), digest_size=PROOF_BYTES).digest()


def verify(secret: str, role: str, nonces: bytes, proof: bytes) -> None:
    if not compare_digest(proof, prove(secret, role, nonces)):
        raise WireError(f"the {role} does not know this run's secret")
