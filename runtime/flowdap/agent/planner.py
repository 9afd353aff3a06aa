"""Works out what a UDF's gate does before each call, given today's code and breakpoints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import CodeType
from typing import TYPE_CHECKING

from flowdap.agent import gate
from flowdap.agent.armed import Armed, Reactor
from flowdap.agent.breaches import Usher
from flowdap.agent.routes import Preparation, Route
from flowdap.callables import Anatomy
from flowdap.probes.store import CodeStore
from flowdap.snapshots import quick_saver, saver_for
from flowdap.udfs import Udf
from flowdap.wire.messages import Given

if TYPE_CHECKING:
    from flowdap.agent.spans.spans import Spans
    from flowdap.probes.pullup import Plan


class Planner:
    """The agent's lock guards it."""

    def __init__(self, store: CodeStore, reactor: Reactor) -> None:
        self.token = object()
        """Changes whenever routes have to be planned anew."""
        self.givens: dict[str, Given] = {}
        self._store = store
        self._reactor = reactor
        self._plans: dict[tuple[object, ...], Plan | None] = {}
        self._savers: dict[tuple[object, ...], tuple[Callable[..., object], gate.Shortcut]] = {}

    def give(self, givens: Sequence[Given]) -> None:
        if (by_udf := {each.udf: each for each in givens}) != self.givens:
            self.givens = by_udf
            self.start_afresh()

    def start_afresh(self) -> None:
        self._plans = {}
        self.token = object()

    def void_proofs(self) -> bool:
        """The user may have changed a row on which pulled-up conditions were already evaluated."""
        if had_proofs := any(self._plans.values()):
            self._store.void_proofs()
            self.start_afresh()
        return had_proofs

    def plan(self, route: Route, generation: int, spans: Spans | None, *, pulls_up: bool) -> None:
        anatomy, udf = route.anatomy, route.udf
        code = choose = None
        if anatomy.entry is not None and not anatomy.decorated:
            code = self._store.original(anatomy.entry.__code__)
        key = udf.name, code, anatomy.parameters, udf.accumulates, udf.arguments
        if key not in self._savers:
            self._savers[key] = _savers(code, anatomy, udf)
        (save, shortcut), plain = self._savers[key], route.function
        found = self._pull_up(code, anatomy, udf) if code and pulls_up else None
        spare = (*(found.probes if found else ()), *self._ushers_of_others(code, udf))
        if code and spare and (twin := anatomy.with_code(self._store.without(code, spare))):
            plain, choose = twin, found.chooser(route.function, twin) if found else None
        opening = spans and spans.opening(route, choose)
        route.preparation = Preparation(plain, save, opening or choose, generation)
        route.token = self.token
        if udf.arguments is None or opening:
            return
        if found and choose:
            from flowdap.probes.folding import both
            from flowdap.probes.pullup import respelled

            names = tuple(gate.argument_names(len(udf.arguments)))
            test = respelled(found.test, anatomy.parameters, names)
            shortcut = shortcut.replace(test=both(shortcut.test, test))
        gate.add_shortcut(route, shortcut, found.names if found else {})

    def _ushers_of_others(self, code: CodeType | None, udf: Udf) -> list[Usher]:
        """One function may serve several UDFs, and has the test of each one's contract."""
        probes = self._store.wanted(code) if code and self._store.knows(code) else ()
        return [e for e in probes if isinstance(e, Usher) and e.contract != udf.contract]

    def _pull_up(self, code: CodeType, anatomy: Anatomy, udf: Udf) -> Plan | None:
        if code is anatomy.entry.__code__:  # it has no probes
            return None
        from flowdap.probes.pullup import plan

        given = self.givens.get(udf.name)
        facts = {fact.test: fact for fact in given.facts} if given else {}
        key = id(code), anatomy.parameters, udf.private_rows, udf.name if facts else None
        if key not in self._plans:
            found = self._plans[key] = plan(
                code,
                anatomy.parameters,
                self._store.wanted(code),
                module_names=anatomy.entry.__globals__,
                private_rows=udf.private_rows,
                facts=list(facts),
                only_if_cheaper=True,
            )
            for probe, test in found.hopeless.items() if found else ():
                if isinstance(probe, Armed):
                    self._reactor.on_hopeless(probe, udf.name, facts[test])
        return self._plans[key]


def _savers(
    code: CodeType | None, anatomy: Anatomy, udf: Udf
) -> tuple[Callable[..., object], gate.Shortcut]:
    arity = len(udf.arguments or ())
    save = saver_for(code, anatomy.parameters, accumulator=udf.accumulates, arity=arity)
    names = gate.argument_names(arity)
    # What may change needs a claim, or a total's limits. With unknown code only scalars are quick.
    known = None if udf.accumulates else code
    shortcut = gate.Shortcut(*quick_saver(known, anatomy.parameters, names))
    if udf.shares_arguments and shortcut.saved:
        shortcut = gate.Shortcut(*quick_saver(None, anatomy.parameters, names))
    return save, shortcut
