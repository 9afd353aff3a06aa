"""In the UDF that a term names: captures line states, and sends them on with each result."""

from __future__ import annotations

import gc
import itertools
import os
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING

from flowdap import cpython, luggage, values
from flowdap.agent import calls
from flowdap.agent.signals import is_interruption
from flowdap.agent.spans import packing, shelf
from flowdap.agent.spans.slates import LOST, Slate, slate_above
from flowdap.callables import Anatomy
from flowdap.probes import RETURN
from flowdap.probes.probe import Probe
from flowdap.wire import messages
from flowdap.wire.messages import Term

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

EMBEDDED_BYTES = 4096
"""Under `auto`, a larger value is stored."""
_MESSAGE_CHARACTERS = 1 << 22
_MOST_WRAPPERS = 16
_KEEP = "__keep__"

_NOT_RUN = packing.pack(None)


class Capture(Probe):
    """A term's line. At RETURN it also gives a key to what was captured without one."""

    def __init__(self, term: Term, line: int, upstream: Upstream) -> None:
        self.line = line
        # A batch has many keys, and each must be seen, whatever the expression says.
        is_inline = term.kind == "ever" and not term.is_batched and line != RETURN
        self.condition = term.expression if is_inline else None
        self._term, self._upstream = term, upstream
        if term.kind == "at" and term.key is None and line != RETURN:
            self.screen = f"{_KEEP}(({term.expression}\n))"
            self.helpers = {_KEEP: partial(upstream.keep, term)}

    def fire(self, frame: FrameType) -> None:
        self._upstream.visit(self._term, frame, self.line, is_true=self.condition is not None)

    def check(self, frame: FrameType) -> None:
        self._upstream.visit(self._term, frame, self.line)

    def fail(self, frame: FrameType, error: BaseException) -> None:
        if is_interruption(error):
            raise error
        self.check(frame)

    def find_row(self, frame: FrameType) -> object:
        return calls.find_row(frame)


class Upstream:
    def __init__(self, agent: Agent, run_folder: str) -> None:
        self._agent, self._run_folder = agent, run_folder
        self._said: set[tuple[int, str]] = set()
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_process)
        luggage.after_run = partial(shelf.clear, run_folder)

    def _begin_process(self) -> None:
        self._shelf = shelf.Shelf(self._run_folder)
        self._captures = itertools.count(int.from_bytes(os.urandom(8)))

    def visit(self, term: Term, frame: FrameType, line: int, *, is_true: bool = False) -> None:
        slate, thread = slate_above(frame), self._agent.threads.current()
        if not (slate and term.id in slate.terms) or thread.busy:
            return
        with thread:
            if line != RETURN:
                self._capture(slate, term, frame, is_true)
                return
            call = calls.find_call(cpython.stack(frame))
            if call and call.is_own_frame(frame) and not call.has_yielded:
                self._leave(slate, term, frame)

    def keep(self, term: Term, frame: FrameType, value: object) -> None:
        """As `visit`, for a value that the UDF's own frame has worked out. It may raise."""
        slate, thread = slate_above(frame), self._agent.threads.current()
        if slate and term.id in slate.terms and not thread.busy:
            with thread:
                slate.write(term, None, packing.pack(value))

    def send_on(self, call: calls.Call, slate: Slate, value: object, items: object) -> object:
        """Returns what the engine is to have in place of `value`."""
        if frame := _yielding_frame(call.route.anatomy, items):
            for term in slate.terms.values():
                self._leave(slate, term, frame)
        self._store(slate)
        return self.attach(slate, value)

    def attach(self, slate: Slate, value: object) -> object:
        for term in slate.terms.values():
            if term.key is None and term.id not in slate.sent:
                self._embed(slate, term)
        return luggage.with_states(value, dict(slate.sent))

    def _capture(self, slate: Slate, term: Term, frame: FrameType, is_true: bool = False) -> None:
        state: object
        try:
            value = is_true or calls.evaluate(term.expression, frame)
            state = bool(value) if term.kind == "ever" else packing.pack(value)
        except (Exception, SystemExit) as error:
            is_inner = frame.f_code.co_name.startswith("<") and isinstance(error, NameError)
            if is_inner and (term.id, None) in slate.found:
                return  # a comprehension lacks the name, which its function had on this line
            self._report(term, error)
            state = False if term.kind == "ever" else LOST
        slate.write(term, self._key(term, frame, may_wait=True), state)

    def _leave(self, slate: Slate, term: Term, frame: FrameType) -> None:
        if term.line == RETURN:
            slate.found.pop((term.id, None), None)  # an earlier yield's
            self._capture(slate, term, frame)
        if term.key is None:
            return
        is_waiting = (term.id, None) in slate.found
        has_none = not term.is_batched and all(each != term.id for each, _ in slate.unstored)
        key = self._key(term, frame) if is_waiting or has_none else None
        if key and (is_waiting or (term.id, key) not in slate.found):
            slate.write(term, key, slate.found.pop((term.id, None), _default(term)))

    def _key(self, term: Term, frame: FrameType, *, may_wait: bool = False) -> str | None:
        try:
            return term.key and packing.key_text(calls.evaluate(term.key, frame))
        except (Exception, SystemExit) as error:
            if not (may_wait and isinstance(error, NameError)):  # it may be assigned further down
                self._report(term, error)
            return None

    def _embed(self, slate: Slate, term: Term) -> None:
        state = slate.found.get((term.id, None), _default(term))
        if isinstance(state, bytes):
            is_large = term.transfer == "auto" and len(state) > EMBEDDED_BYTES
            if is_large or term.transfer == "store":
                self._say_once(term, "stored upstream")
                luggage.before_leaving = partial(self._settle, term)
                try:
                    state = self._shelf.put(state)
                except OSError as error:
                    self._report(term, error)
                    return
            else:
                self._say_once(term, "embedded")
            state = next(self._captures), state
        if state is not LOST:
            slate.sent[term.id] = state

    def _settle(self, last_stored: Term) -> None:
        with self._agent.threads.current():
            try:
                self._shelf.settle()
            except OSError as error:
                self._report(last_stored, error)

    def _store(self, slate: Slate) -> None:
        """The coordinator has these in its socket before the row can leave."""
        entries, size = [], 0
        for entry in slate.take_unstored():
            entries.append(entry)
            if (size := size + len(entry[1]) + len(entry[2] or "")) > _MESSAGE_CHARACTERS:
                self._agent.send(messages.StoreStates(slate.fingerprint, entries))
                entries, size = [], 0
        if entries:
            self._agent.send(messages.StoreStates(slate.fingerprint, entries))

    def _say_once(self, term: Term, how: str) -> None:
        if (term.id, how) not in self._said:
            self._said.add((term.id, how))
            self._agent.send(messages.Transferred(term.id, how))

    def _report(self, term: Term, error: BaseException) -> None:
        if is_interruption(error):
            raise error
        if (term.id, "failed") not in self._said:
            self._said.add((term.id, "failed"))
            self._agent.send(messages.TermFailed(term.id, values.describe_error(error)))


def _default(term: Term) -> object:
    if term.line == RETURN:  # the result came from a decorator, or from `%return`
        return LOST
    return _NOT_RUN if term.kind == "at" else False


def _yielding_frame(anatomy: Anatomy, items: object) -> FrameType | None:
    """The UDF's own, behind any generators that its decorators have put in front."""
    suspended = [items]
    for each in itertools.islice(suspended, _MOST_WRAPPERS):
        if frame := cpython.frame_of(each):
            if anatomy.is_entry(frame.f_code):
                return frame
            if anatomy.decorated:
                suspended += filter(cpython.frame_of, gc.get_referents(each))
    return None
