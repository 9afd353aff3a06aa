"""The coordinator's breakpoints, as probes in this process."""

from __future__ import annotations

from types import CodeType, FrameType
from typing import Protocol

from flowdap import cpython
from flowdap.agent import calls
from flowdap.agent.signals import is_interruption
from flowdap.probes.probe import Probe
from flowdap.wire.messages import ANY_UDF, Breakpoint, Fact


class Reactor(Protocol):
    def on_probe(self, probe: Armed, frame: FrameType, *, evaluated: bool) -> None: ...
    def on_probe_error(self, probe: Armed, frame: FrameType, error: BaseException) -> None: ...
    def on_bound(self, probe: Armed) -> None: ...
    def on_hopeless(self, probe: Armed, udf: str, fact: Fact) -> None: ...
    def spanning_holds(self, spec: Breakpoint, frame: FrameType, **extras: object) -> bool: ...


class Armed(Probe):
    """A breakpoint on one line. In another version of its file it may be on another."""

    def __init__(self, spec: Breakpoint, line: int, reactor: Reactor) -> None:
        self.spec = spec
        self.line = line
        self.condition = spec.guard if spec.terms else spec.condition
        self.is_current = True
        """Running frames keep their probes, also those of breakpoints that are gone."""
        self.has_failed = False
        self._reactor = reactor

    @property
    def reason(self) -> str:
        return "breakpoint" if self.spec.function is None else "function breakpoint"

    def fire(self, frame: FrameType) -> None:
        if self.is_current:
            self._reactor.on_probe(self, frame, evaluated=not self.spec.terms)

    def check(self, frame: FrameType) -> None:
        if self.is_current:
            self._reactor.on_probe(self, frame, evaluated=False)

    def fail(self, frame: FrameType, error: BaseException) -> None:
        if is_interruption(error):
            raise error
        if self.spec.terms:  # in the whole condition, a term may have kept the guard from raising
            self.check(frame)
        elif self.is_current:
            self._reactor.on_probe_error(self, frame, error)

    def find_row(self, frame: FrameType) -> object:
        return calls.find_row(frame)

    def holds(self, frame: FrameType, **extras: object) -> bool:
        """Raises what the condition raises."""
        if self.spec.condition is None:
            return True
        if self.spec.terms:
            return self._reactor.spanning_holds(self.spec, frame, **extras)
        return bool(calls.evaluate(self.spec.condition, frame, **extras))

    def applies_to(self, frame: FrameType) -> bool:
        """A function may serve as several UDFs, of which a breakpoint can name one."""
        name = self.spec.function
        if name in (None, ANY_UDF) or name in names_of(frame.f_code):
            return True
        call = calls.find_call(cpython.stack(frame))
        return call is not None and name in (call.route.udf.name, call.route.udf.bare_name)

    def describe_hit(self) -> str | None:
        return None


def names_of(code: CodeType) -> tuple[str, str]:
    return code.co_name, code.co_qualname
