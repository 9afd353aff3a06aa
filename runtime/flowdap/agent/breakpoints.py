"""Keeps the code of this process in step with the coordinator's breakpoints.

What only some breakpoints need is imported when one does, as every worker loads this module.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter, itemgetter
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING

from flowdap import cpython, origins
from flowdap.agent.armed import Armed, Reactor, names_of
from flowdap.agent.breaches import Usher
from flowdap.agent.fixes import Fixes
from flowdap.agent.planner import Planner
from flowdap.agent.routes import Route
from flowdap.contracts import Contract
from flowdap.copies import originals
from flowdap.probes import ENTRY
from flowdap.probes.probe import Probe
from flowdap.probes.store import CodeStore
from flowdap.udfs import Udf
from flowdap.wire.messages import ANY_UDF, Breakpoint, Term

if TYPE_CHECKING:
    from flowdap.agent.spans.spans import Spans
    from flowdap.agent.watches import Watcher

_LINE = itemgetter(2)
_CODE, _FILENAME = attrgetter("f_code"), attrgetter("co_filename")

_Place = tuple[str, int, str]


class Breakpoints:
    """Not thread-safe: the agent's lock guards every change."""

    def __init__(self, reactor: Reactor, fixes: Fixes) -> None:
        self.just_my_code = True
        self.store = CodeStore(self._probes_for, fixes.successor)
        self.planner = Planner(self.store, reactor)
        self.is_stale = False
        """Breakpoints have changed since the agent last compiled them in."""
        self.live_code: list[CodeType] = []
        """What the functions in probed or edited files had, at the last `recompile`."""
        self.spans: Spans | None = None
        """Set once there has been a term."""
        self._reactor = reactor
        self._terms: Sequence[Term] = ()
        self._fixes = fixes
        self._specs: list[Breakpoint] = []
        self._by_path: dict[str | None, list[Breakpoint]] = {}
        self._armed: dict[tuple[int, int], Armed] = {}
        self._watchers: dict[int, Watcher] = {}
        self._edited: set[str] = set()
        self._loaded: dict[_Place, CodeType] = {}
        self._udf_names: defaultdict[_Place, set[str]] = defaultdict(set)
        self._ushers: defaultdict[_Place, dict[Contract, Usher]] = defaultdict(dict)
        self._checks_contracts = False

    def replace(
        self, specs: list[Breakpoint], terms: Sequence[Term], running: Callable[[], list[FrameType]]
    ) -> None:
        """Those that are gone fire no more. New ones have to wait for `recompile`."""
        if (specs, terms) == (self._specs, self._terms):
            return
        have_only_moved = _identities(specs, terms) == _identities(self._specs, self._terms)
        by_path: dict[str | None, list[Breakpoint]] = {}
        for spec in specs:
            by_path.setdefault(spec.path, []).append(spec)
        placed: list[Breakpoint | Term] = [*specs, *terms]
        for each in placed:
            if each.path:
                by_path.setdefault(each.path, [])
                originals.note_versions(each.path, dict(each.older_lines))
        self._specs, self._terms, self._by_path = specs, terms, by_path
        if self.spans:
            self.spans.replace(terms)
        originals.look_near(filter(None, self._by_path))
        current = {spec.id: spec.terms for spec in specs}
        for probe in (*self._armed.values(), *self._watchers.values()):
            probe.is_current = current.get(probe.spec.id) == probe.spec.terms
        self._armed = {key: each for key, each in self._armed.items() if each.is_current}
        self._watchers = {
            spec.id: self._watchers.get(spec.id) or self._watch(spec, running())
            for spec in specs
            if spec.watch
        }
        # A save moves breakpoints in the file, and as a rule not in the code that is loaded.
        if not have_only_moved or self.store.refresh():
            self.is_stale = True

    @property
    def can_wait(self) -> bool:
        """Whether a thread of the job may be left to compile them in, when it comes to their file.

        Line events have to serve its frame, which has begun without them. And it must not have
        the import lock, for which a thread that is compiling already may be waiting.
        """
        if None in self._by_path or self._terms or not self.just_my_code:
            return False
        return not any(map(origins.is_users, cpython.files_under_import_lock()))

    def find_originals(self) -> None:
        """Ahead of `are_in`: while one thread seeks an original, others are told there is none."""
        for filename, _, _ in self._loaded:
            originals[filename]

    def are_in(self, filename: str) -> bool:
        """Whether some are on the file's lines. This needs no lock."""
        return (
            origins.is_shown(filename, self.just_my_code) and originals[filename] in self._by_path
        )

    def check_contracts(self, wanted: bool) -> bool:
        """Whether code has to be recompiled."""
        was_wanted, self._checks_contracts = self._checks_contracts, wanted
        return bool(self._ushers) and wanted != was_wanted

    def recompile(
        self, running: Iterable[FrameType], heap: list[FunctionType] | None = None
    ) -> None:
        """`heap` spares the search for functions, where no other can need a change."""
        self._edited = self._fixes.edited_paths
        heap = None if self.is_stale else heap
        self.planner.start_afresh()
        self.store.refresh()
        codes = [*self._loaded.values(), *map(_CODE, running)]
        concerned = set(filter(self._may_change, set(map(_FILENAME, codes))))
        for code in codes:
            if code.co_filename in concerned:
                self.current(code)
        # Code that was new to the store may have defined functions the old way during a pass.
        known = None
        while known != len(self.store):
            known, functions = len(self.store), heap or cpython.functions_in(self._may_change)
            self.update(functions)
            self.live_code = [self.store.original(each.__code__) for each in functions]

    def update(self, functions: Iterable[FunctionType]) -> None:
        """Gives each function today's probes."""
        for function in functions:
            if (code := self.current(function.__code__)) is not function.__code__:
                function.__code__ = code

    def adopt(self, code: CodeType) -> CodeType:
        """Takes note of code that was just loaded. Returns the code to run in its place."""
        if origins.is_users(code.co_filename):
            if code.co_name == "<module>":
                code = self._fixes.revised(code)
            self._loaded[_place(code)] = code
        return self.current(code)

    def current(self, code: CodeType) -> CodeType:
        filename = code.co_filename
        path = originals[filename]
        concerned = self.store.knows(code) or path in self._by_path or path in self._edited
        if concerned or (None in self._by_path and origins.is_shown(filename, self.just_my_code)):
            return self.store.current(code)
        return code

    def plan_route(self, route: Route, generation: int) -> None:
        if entry := route.anatomy.entry:
            self._enrol(entry, route.udf)
        self.planner.plan(route, generation, self.spans, pulls_up=bool(self._specs))

    def _enrol(self, entry: FunctionType, udf: Udf) -> None:
        """Gives a function the probes that are due to it as this UDF."""
        place = self._first_place(entry.__code__)
        is_new = udf.name not in self._udf_names[place]
        self._udf_names[place] |= {udf.name, udf.bare_name, ANY_UDF}
        if udf.contract and not udf.iterates:
            is_new |= udf.contract not in self._ushers[place]
            self._ushers[place].setdefault(udf.contract, Usher(udf.contract))
        if is_new:
            self.store.refresh()
        if place in self._ushers:
            self.store.current(entry.__code__)
        self.update([entry])

    def _may_change(self, filename: str) -> bool:
        """Nearly all files plainly need no change."""
        path, everywhere = originals[filename], None in self._by_path
        is_named = path in self._by_path or path in self._edited
        return everywhere or is_named or filename in self.store.files

    def _watch(self, spec: Breakpoint, running: Iterable[FrameType]) -> Watcher:
        from flowdap.agent.watches import Watcher

        assert spec.watch is not None
        watcher = Watcher(spec, spec.watch, self._reactor)
        for frame in running:
            if watcher.concerns(frame.f_code):
                watcher.look(frame)
        return watcher

    def _probes_for(self, code: CodeType) -> tuple[Probe, ...]:
        probes: list[Probe] = []
        if self._ushers and self._checks_contracts:
            probes += self._ushers.get(self._first_place(code), {}).values()
        if self.spans and self._terms:
            udfs = self._udf_names.get(self._first_place(code), ())
            probes += self.spans.probes_for(code, self._fixes.versions.of(code) or "", udfs)
        if None in self._by_path and cpython.is_function(code):
            names = {*names_of(code), *self._udf_names.get(self._first_place(code), ())}
            for spec in self._by_path[None]:
                if spec.function in names:
                    probes.append(probe := self._arm(spec, ENTRY))
                    self._reactor.on_bound(probe)
            for watcher in self._watchers.values():
                probes += (watcher.baseline, watcher) if watcher.concerns(code) else ()
        if in_file := self._by_path.get(originals[code.co_filename]):
            version = self._fixes.versions.of(code) or ""
            for spec in in_file:
                line = dict(spec.older_lines).get(version, spec.line)
                if line and line in map(_LINE, code.co_lines()):
                    probes.append(self._arm(spec, line))
        return tuple(probes)

    def _arm(self, spec: Breakpoint, line: int) -> Armed:
        if (spec.id, line) not in self._armed:
            armed = self._armed[spec.id, line] = Armed(spec, line, self._reactor)
            if self.spans and spec.terms:
                self.spans.give_screen(armed)
        return self._armed[spec.id, line]

    def _first_place(self, code: CodeType) -> _Place:
        return _place(self._fixes.first_version(self.store.original(code)))


def _identities(specs: Sequence[Breakpoint], terms: Sequence[Term]) -> object:
    return [(each.id, each.terms) for each in specs], [each.id for each in terms]


def _place(code: CodeType) -> _Place:
    return code.co_filename, code.co_firstlineno, code.co_qualname
