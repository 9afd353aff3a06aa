"""Keeps the code of this process in step with the coordinator's breakpoints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType
from typing import Protocol

from flowdap import cpython, origins
from flowdap.agent import gate
from flowdap.agent.copies import Originals
from flowdap.probes import ENTRY, expressions
from flowdap.probes.probe import Probe
from flowdap.probes.pullup import Plan, plan
from flowdap.probes.store import CodeStore
from flowdap.wire.messages import Breakpoint


class Reactor(Protocol):
    def on_probe(self, probe: Armed, frame: FrameType, *, evaluated: bool) -> None: ...
    def on_probe_error(self, probe: Armed, frame: FrameType, error: BaseException) -> None: ...
    def on_bound(self, probe: Armed) -> None: ...


class Armed(Probe):
    """A breakpoint in this process."""

    def __init__(self, spec: Breakpoint, reactor: Reactor) -> None:
        self.spec = spec
        self.line = spec.line if spec.function is None else ENTRY
        self.condition = spec.condition
        self.is_current = True
        """Running frames keep their probes, also those of breakpoints that are gone."""
        self.has_failed = False
        self._reactor = reactor

    def fire(self, frame: FrameType) -> None:
        if self.is_current:
            self._reactor.on_probe(self, frame, evaluated=True)

    def check(self, frame: FrameType) -> None:
        if self.is_current:
            self._reactor.on_probe(self, frame, evaluated=False)

    def fail(self, frame: FrameType, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise error
        if self.is_current:
            self._reactor.on_probe_error(self, frame, error)

    def find_row(self, frame: FrameType) -> object:
        return gate.find_row(frame)

    def holds(self, frame: FrameType) -> bool:
        """Raises what the condition raises."""
        if self.condition is None:
            return True
        return bool(expressions.evaluate(self.condition, frame, gate.find_row))

    def applies_to(self, frame: FrameType) -> bool:
        """A function may serve as several UDFs, of which a breakpoint can name one."""
        name = self.spec.function
        if name is None or name in _names_of(frame.f_code):
            return True
        call = gate.find_call(cpython.stack(frame))
        return call is not None and name in (call.route.udf.name, call.route.udf.bare_name)


class Breakpoints:
    """Not thread-safe: the agent's lock guards every change."""

    def __init__(self, reactor: Reactor) -> None:
        self.just_my_code = True
        self.store = CodeStore(self._probes_for)
        self.token = object()
        """Changes whenever routes have to be planned anew."""
        self.originals = Originals()
        self._reactor = reactor
        self._armed: dict[int, Armed] = {}
        self._by_path: dict[str | None, list[Armed]] = {}
        self._loaded: dict[tuple[str, int, str], CodeType] = {}
        self._udf_names: defaultdict[tuple[str, int, str], set[str]] = defaultdict(set)
        self._plans: dict[tuple[int, tuple[str, ...], bool], Plan | None] = {}

    def replace(self, specs: Iterable[Breakpoint], running: Iterable[FrameType]) -> None:
        armed = {spec.id: self._armed.get(spec.id) or Armed(spec, self._reactor) for spec in specs}
        if armed == self._armed:
            return
        for gone in self._armed.keys() - armed.keys():
            self._armed[gone].is_current = False
        self._armed, self._by_path = armed, {}
        for probe in armed.values():
            self._by_path.setdefault(probe.spec.path, []).append(probe)
        self.originals = Originals(near=filter(None, self._by_path))
        self._replan()
        self.store.refresh()
        for code in [*self._loaded.values(), *(frame.f_code for frame in running)]:
            self.current(code)
        # The second pass finds functions that old code defined during the first.
        while any([self._update(function) for function in cpython.all_functions()]):  # noqa: C419
            pass

    def adopt(self, code: CodeType) -> CodeType:
        """Takes note of code that was just loaded. Returns the code to run in its place."""
        if origins.is_users(code.co_filename):
            self._loaded[_place(code)] = code
        return self.current(code)

    def current(self, code: CodeType) -> CodeType:
        filename = code.co_filename
        concerned = self.store.knows(code) or self.originals[filename] in self._by_path
        if concerned or (None in self._by_path and origins.is_shown(filename, self.just_my_code)):
            return self.store.current(code)
        return code

    def plan_route(self, route: gate.Route) -> None:
        route.choose, route.token = None, self.token
        anatomy, udf = route.anatomy, route.udf
        if anatomy.entry is None:
            return
        known_as = self._udf_names[_place(anatomy.entry.__code__)]
        if udf.name not in known_as:
            known_as |= {udf.name, udf.bare_name}
            self.store.refresh()
        self._update(anatomy.entry)
        code = self.store.original(anatomy.entry.__code__)
        if anatomy.decorated or code is anatomy.entry.__code__:
            return
        key = id(code), anatomy.parameters, udf.private_rows
        if key not in self._plans:
            self._plans[key] = plan(
                code,
                anatomy.parameters,
                self.store.wanted(code),
                module_names=anatomy.entry.__globals__,
                private_rows=udf.private_rows,
            )
        if found := self._plans[key]:
            plain = anatomy.with_code(self.store.without(code, found.probes))
            route.choose = found.chooser(route.function, plain)

    def void_proofs(self) -> None:
        """The user may have changed a row on which pulled-up conditions were already evaluated."""
        if any(self._plans.values()):
            self.store.void_proofs()
            self._replan()

    def _replan(self) -> None:
        self._plans = {}
        self.token = object()

    def _update(self, function: FunctionType) -> bool:
        code = self.current(function.__code__)
        changed = code is not function.__code__
        if changed:
            function.__code__ = code
        return changed

    def _probes_for(self, code: CodeType) -> tuple[Probe, ...]:
        in_file = self._by_path.get(self.originals[code.co_filename], ())
        lines = {line for _, _, line in code.co_lines()} if in_file else ()
        by_name = self._by_path.get(None, ()) if expressions.is_function(code) else ()
        names = {*_names_of(code), *self._udf_names.get(_place(code), ())} if by_name else ()
        at_entry = [probe for probe in by_name if probe.spec.function in names]
        for probe in at_entry:
            self._reactor.on_bound(probe)
        return (*at_entry, *(probe for probe in in_file if probe.line in lines))


def _place(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_qualname


def _names_of(code: CodeType) -> tuple[str, str]:
    return code.co_name, code.co_qualname
