"""In the UDF that has the breakpoint: what each term is, for the row in hand."""

from __future__ import annotations

from binascii import a2b_base64
from collections import Counter
from typing import TYPE_CHECKING, Any

from flowdap import luggage
from flowdap.agent.calls import Call
from flowdap.agent.spans import packing, shelf
from flowdap.wire import messages
from flowdap.wire.messages import Term

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent


class UnknownState(Exception):
    def __init__(self, term: Term) -> None:
        super().__init__(f"it is not known what happened to this row in {term.udf}")
        self.term = term


class Ambiguous(Exception):
    def __init__(self, term: Term) -> None:
        super().__init__(f"this row has several ancestors in {term.udf}, so `at` has no one value")


class Downstream:
    def __init__(self, agent: Agent, run_folder: str) -> None:
        self._agent, self._run_folder = agent, run_folder
        self._latest: dict[int, tuple[object, list[str] | None]] = {}
        """By term, the coordinator's last answer: a line in a loop asks again and again."""
        self._last_unknown: dict[tuple[int, int], object] = {}
        self._unknown: Counter[int] = Counter()

    def look_up(self, term: Term, call: Call | None, *key: object) -> Any:
        """Raises UnknownState or Ambiguous."""
        if call is None:
            raise NameError("`at` and `ever` work only in a frame under a UDF")
        if term.key is not None:
            return self._by_key(term, call, packing.key_text(*key))
        if not call.route.udf.carries:
            raise UnknownState(term)
        return self.recall(term)

    def recall(self, term: Term) -> Any:
        """From the states that the row in hand has brought."""
        states = luggage.open_inbound()
        if term.id not in states:
            raise UnknownState(term)
        state = states[term.id]
        if term.kind != "at":
            return bool(state)
        if state is luggage.NO_ANCESTOR:
            return None
        if state == luggage.SEVERAL_ANCESTORS:
            raise Ambiguous(term)
        _, held = state
        try:
            payload = held if isinstance(held, bytes) else shelf.fetch(self._run_folder, held)
        except OSError:
            raise UnknownState(term) from None
        return packing.unpack(payload)

    def count_unknown(self, term: Term, call: Call) -> None:
        """Once for each row."""
        place, row = (term.id, id(call.seat)), call.position
        if term.kind != "follow" and self._last_unknown.get(place) != row:
            is_first, self._last_unknown[place] = place not in self._last_unknown, row
            with self._agent.lock:
                self._unknown[term.id] += 1
            if is_first:
                self._agent.flush()

    def news(self) -> messages.StatesUnknown | None:
        counts, self._unknown = self._unknown, Counter()
        return messages.StatesUnknown(list(counts.items())) if counts else None

    def _by_key(self, term: Term, call: Call, key: str) -> Any:
        if term.kind == "follow":
            return key == term.expression and call.route.udf.name != term.udf
        asker = id(call.seat), call.position, key
        known, found = self._latest.get(term.id, (None, None))
        if known != asker:
            found = self._agent.request(messages.RequestState(term.id, key))
            self._latest[term.id] = asker, found
        if found is None:
            raise UnknownState(term)
        if term.kind == "ever":
            return "True" in found
        if found[1:]:
            raise Ambiguous(term)
        return packing.unpack(a2b_base64(found[0])) if found else None
