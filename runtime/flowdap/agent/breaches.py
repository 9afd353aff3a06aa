"""The `contract` filter: results that the engine would null, mangle or reject."""

from __future__ import annotations

from collections.abc import Hashable
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from flowdap import cpython
from flowdap.agent import calls
from flowdap.agent.routes import Seat
from flowdap.agent.threads import JobThread
from flowdap.contracts import Broken, Contract
from flowdap.probes import RETURN
from flowdap.probes.probe import Probe
from flowdap.wire import messages
from flowdap.wire.blackbox import ENDED

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

FILTER = "contract"


class Usher(Probe):
    """At each `return` of a UDF. If the value is in doubt, it keeps the frame for the gate."""

    line = RETURN

    def __init__(self, contract: Contract) -> None:
        self.condition = f"not ({contract.quick_test})"
        self.names = {"contract": contract}
        self.contract = contract

    def fire(self, frame: FrameType) -> None:
        call = calls.find_call(cpython.stack(frame))
        if call and call.route.udf.contract == self.contract and call.is_own_frame(frame):
            call.notes.returned_from = frame, frame.f_lasti

    def fail(self, frame: FrameType, error: BaseException) -> None:
        if not isinstance(error, Exception):
            raise error


class Breaches:
    def __init__(self, agent: Agent) -> None:
        self.warns = False
        """Nobody is there to stop for, so each is only counted."""
        self._agent = agent
        self._waived: set[Hashable] = set()
        self._seats: dict[tuple[JobThread, Hashable], Seat] = {}

    @property
    def are_sought(self) -> bool:
        return self.warns or FILTER in self._agent.failures.filters

    def start_afresh(self) -> None:
        self._waived.clear()

    def examine(self, thread: JobThread, call: calls.Call, value: object, items: object) -> None:
        """`value` has left the UDF. `items` is the iterator that it came from, if any."""
        agent, contract = self._agent, call.route.udf.contract
        if contract is None or not self.are_sought:
            return
        try:
            broken = contract.check(value, call.args, call.kwargs)
        except Exception:  # a value that cannot even be looked at is the engine's to refuse
            return
        if broken is None or (place := self._locate(call, items)) is None:
            return
        frame, code, line = place
        cause = call.route.udf.name, broken.kind, code, line
        if cause not in self._waived and agent.failures.is_on(FILTER, frame, call, returned=value):
            raised = messages.Raised(broken.kind, "flowdap", _explain(call, broken), "")
            frames = [] if frame is call.frame else [(frame, line)]
            agent.failures.stop(
                FILTER, thread, call, agent.place_of(code, line), [raised], frames, returned=value
            )
            if call.notes.verdict is not None:
                return
            self._waived.add(cause)
        if (thread, cause) not in self._seats:
            breach = messages.Breach(
                broken.kind, agent.place_of(code, line), _explain(call, broken)
            )
            self._seats[thread, cause] = Seat(call.route.udf, breach)
            agent.seat(thread, self._seats[thread, cause])
        self._seats[thread, cause].calls[ENDED] += 1

    def _locate(self, call: calls.Call, items: object) -> tuple[FrameType, CodeType, int] | None:
        """The `return` or the `yield` where its frame is to be had, and else the UDF's head."""
        if (frame := cpython.frame_of(items)) and self._agent.reactions.is_shown(frame.f_code):
            return frame, frame.f_code, frame.f_lineno
        if returned_from := call.notes.returned_from:
            frame, offset = returned_from
            sites = self._agent.breakpoints.store.sites(frame.f_code)
            line = next((each.line for each in sites if offset in each.offsets), None)
            return frame, frame.f_code, line or frame.f_lineno
        entry = call.route.anatomy.entry
        return entry and (call.frame, entry.__code__, entry.__code__.co_firstlineno)


def _explain(call: calls.Call, broken: Broken) -> str:
    name = call.route.udf.name
    return (
        f"{name} should return {broken.declared}, but returned {broken.returned}. {broken.outcome}"
    )
