"""What one call of an upstream UDF has captured."""

from binascii import b2a_base64
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from flowdap.agent import calls
from flowdap.agent.gate import is_gate
from flowdap.agent.spans import packing
from flowdap.wire.messages import Term

LOST = object()
_REMEMBERED_KEYS = 256


class Slate:
    def __init__(self, terms: Mapping[int, Term]) -> None:
        self.terms = terms
        self.is_keyed = False
        self.fingerprint: int | None = None
        self.found: dict[tuple[int, str | None], Any] = {}
        """By term and key: a bool or a pickle. None is no key, or one not yet known."""
        self.unstored: dict[tuple[int, str], Any] = {}
        """Those with a key that are new since the last result."""
        self.sent: dict[int, Any] = {}
        """The states on the last result, which the next shares unless they are captured anew."""

    def write(self, term: Term, key: str | None, state: object) -> None:
        if self.found.get((term.id, key)) is not True:
            self.found[term.id, key] = state
            self.sent.pop(term.id, None)
            if key is not None:
                self.unstored[term.id, key] = state

    def take_unstored(self) -> Iterator[tuple[int, str, str | None]]:
        """Old keys are forgotten, as a generator may have no end of them."""
        unstored, self.unstored = self.unstored, {}
        for (term, key), state in unstored.items():
            if self.terms[term].is_batched:
                del self.found[term, key]
            if isinstance(state, bytes):
                yield term, key, b2a_base64(state, newline=False).decode()
            else:
                yield term, key, None if state is LOST else str(state)
        if len(self.found) > 2 * _REMEMBERED_KEYS:
            for each in [e for e in self.found if e[1] is not None][:-_REMEMBERED_KEYS]:
                del self.found[each]


def open_plain_slate(gate_frame: FrameType, terms: Mapping[int, Term]) -> Slate:
    slate = calls.notes_of(gate_frame).slate = Slate(terms)
    return slate


def open_keyed_slate(gate_frame: FrameType, terms: Mapping[int, Term]) -> Slate:
    slate = open_plain_slate(gate_frame, terms)
    slate.is_keyed = True
    if any(term.key and not term.is_batched for term in terms.values()):
        call = calls.Call(gate_frame)
        slate.fingerprint = packing.fingerprint([*call.args, *call.kwargs.values()])
    return slate


def slate_above(frame: FrameType | None) -> Slate | None:
    while frame and frame not in calls.noted:
        frame = None if is_gate(frame) else frame.f_back
    return calls.noted[frame].slate if frame else None
