"""Splits each condition with terms into what its own UDF evaluates and what those upstream do."""

from __future__ import annotations

import itertools
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flowdap.probes import RETURN, terms
from flowdap.probes.terms import Spelling
from flowdap.wire import messages
from flowdap.wording import counted
from flowdap_adapter.coordinator import sources
from flowdap_adapter.coordinator.binding import Unbindable, parsed
from flowdap_adapter.coordinator.breakpoints import Breakpoint, Kind, Span
from flowdap_adapter.coordinator.dataflow import Dataflow
from flowdap_adapter.coordinator.spans import checks
from flowdap_adapter.coordinator.spans.keyed import KeyedStates
from flowdap_adapter.edits.lines import line_map

_Anchor = tuple[bytes, int]

_AFTER_FAILURE = {
    "at": "No row stops on what it failed to capture.",
    "ever": "A pass counts as false where the expression raises, and is lost where the key does.",
}


@dataclass
class _Traced:
    """A term in force. Breakpoints share it, so rows stay known while a condition is reworded."""

    id: int
    spelling: Spelling
    udf: messages.Declared
    anchor: _Anchor | None
    is_complete: bool
    """It has seen every call of its UDF."""
    transfers: dict[str, None] = field(default_factory=dict)
    unknown: int = 0
    has_been_said: set[str] = field(default_factory=set)


class _NotYet(Exception):
    pass


class Spans:
    def __init__(
        self,
        dataflow: Dataflow,
        running: sources.Sources,
        transfer: messages.Transfer,
        say: Callable[..., None],
    ) -> None:
        self.ids = itertools.count(1)
        self.followed: messages.Term | None = None
        self._dataflow, self._sources, self._transfer, self._say = dataflow, running, transfer, say
        self._traced: dict[tuple[Spelling, _Anchor | None], _Traced] = {}
        self._by_id: dict[int, _Traced] = {}
        self._bound_at: dict[int, int] = {}
        """By breakpoint, the version of the dataflow that it was last checked against."""
        self.sees_every_row = True
        """Not on a cluster, where a worker may have failed to dial in."""
        self._states = KeyedStates()
        self._hopeful: list[Breakpoint] = []
        """Verified on the guess that a function of the source will become a UDF."""

    # Binding

    def bind(
        self, breakpoints: Iterable[Breakpoint], is_unstarted: Callable[[str], bool]
    ) -> list[Breakpoint]:
        """Returns those of which the client has something new to learn."""
        spanning = [each for each in breakpoints if each.spellings and each.group != Kind.FOLLOWING]
        changed = []
        for each in spanning:
            if self._bound_at.get(each.id) != self._dataflow.version and not each.problem:
                self._bound_at[each.id], before = self._dataflow.version, each.message
                each.span = self._split(each, is_unstarted)
                changed += [each] if each.message != before else []
        self._hopeful = [each for each in spanning if not (each.span.is_armed or each.message)]
        in_use = {term for each in spanning for term in each.span.terms}
        for key, traced in list(self._traced.items()):
            if traced.id not in in_use:
                del self._traced[key], self._by_id[traced.id]
                self._states.forget(traced.id)
                self._sum_up(traced)
        return changed

    def for_agents(self) -> list[messages.Term]:
        return [*map(self._describe, self._by_id.values()), *filter(None, [self.followed])]

    def _split(self, breakpoint: Breakpoint, is_unstarted: Callable[[str], bool]) -> Span:
        targets, ids, waits = self._targets(breakpoint), [], None
        for index, spelling in enumerate(breakpoint.spellings):
            try:
                udf, anchor = self._locate(breakpoint, index)
                checks.check(spelling, targets, self._dataflow)
            except _NotYet as reason:
                waits = waits or reason  # the others are captured meanwhile
                continue
            except Unbindable as problem:
                return Span(message=str(problem), has_failed=True)
            if (spelling, anchor) not in self._traced:
                traced = _Traced(next(self.ids), spelling, udf, anchor, is_unstarted(udf.name))
                self._traced[spelling, anchor] = self._by_id[traced.id] = traced
            ids.append(self._traced[spelling, anchor].id)
        if waits:
            return Span(tuple(ids), message=str(waits) or None)
        condition = breakpoint.wish.condition
        guard = condition and terms.local_part(condition, breakpoint.term_names)
        return Span(tuple(ids), guard, is_armed=True)

    def _locate(
        self, breakpoint: Breakpoint, index: int
    ) -> tuple[messages.Declared, _Anchor | None]:
        spelling, udfs = breakpoint.spellings[index], self._dataflow.udfs
        if (udf := udfs.get(spelling.udf)) is None:
            if spelling.udf in breakpoint.likely_udfs and not self._dataflow.is_whole:
                raise _NotYet
            choices = checks.listed(udfs or sorted(breakpoint.likely_udfs)) or "none yet"
            raise _NotYet(f"The job has no UDF named {spelling.udf} so far. It has: {choices}.")
        if udf.place is None:
            raise Unbindable(f"{udf.name} is not written in Python, so it has no line states.")
        if spelling.line is None:
            return udf, None
        if index not in breakpoint.term_anchors:
            path = udf.place.path
            text = breakpoint.anchor[0] if breakpoint.anchor and path == breakpoint.path else None
            text = text or sources.read(path) or b""
            spans = self._lines_of(udf, text)
            if not any(spelling.line in each for each in spans):
                lines = ", ".join(f"{each.start} to {each[-1]}" for each in spans)
                raise Unbindable(
                    f"Line {spelling.line} is outside {udf.name}, which runs lines {lines}."
                )
            breakpoint.term_anchors[index] = text, parsed(text).bind_inside(spelling.line)
        return udf, breakpoint.term_anchors[index]

    def _lines_of(self, udf: messages.Declared, text: bytes) -> list[range]:
        """Those of its function, and of the helpers in its file that it names."""
        assert udf.place is not None
        ran = self._sources.text_of(udf.place.path, udf.place.version) or text
        line = udf.place.line if ran == text else line_map(ran, text).nearest(udf.place.line)
        return parsed(text).reach_of_function(line)

    def _targets(self, breakpoint: Breakpoint) -> list[str]:
        def has_it(udf: messages.Declared) -> bool:
            if breakpoint.anchor and udf.place and udf.place.path == breakpoint.path:
                text, line = breakpoint.anchor
                with suppress(Unbindable):
                    return any(line in each for each in self._lines_of(udf, text))
            name = (
                breakpoint.wish.watch.owner if breakpoint.wish.watch else breakpoint.wish.function
            )
            return name in (udf.name, udf.bare_name)

        return [name for name, udf in self._dataflow.udfs.items() if has_it(udf)]

    def _describe(self, traced: _Traced) -> messages.Term:
        spelling, udf = traced.spelling, traced.udf
        path = udf.place.path if udf.place else None
        line, older_lines = RETURN, []
        if traced.anchor:
            anchor, line = traced.anchor
            older_lines = [
                (version, line_map(anchor, text).forward(line))
                for version, text in self._sources.texts_of(path).items()
                if text != anchor
            ]
        return messages.Term(
            traced.id,
            spelling.kind,
            udf.name,
            spelling.expression,
            list(spelling),
            spelling.upstream_key,
            path,
            line,
            older_lines,
            udf.takes_batches,
            self._transfer,
        )

    # While rows flow

    def receive(self, message: object) -> None:
        match message:
            case messages.StoreStates(fingerprint, entries):
                for term, key, state in entries:
                    if traced := self._by_id.get(term):
                        self._store(traced, key, fingerprint, state)
            case messages.Transferred(term, how) if traced := self._by_id.get(term):
                traced.transfers[how] = None
            case messages.TermFailed(term, error) if traced := self._by_id.get(term):
                traced.is_complete = False
                sentence = "In {0.udf}, {0} raised {1}. " + _AFTER_FAILURE[traced.spelling.kind]
                without_data = sentence.format(traced.spelling, error.partition(":")[0])
                self._say_once(traced, without_data, sentence.format(traced.spelling, error))
            case messages.StatesUnknown(counts):
                for term, count in counts:
                    if traced := self._by_id.get(term):
                        traced.unknown += count
                        self._say_once(traced, _why_unknown(traced))

    def has(self, term: int, key: str) -> bool:
        return bool(self._states.get(term, key))

    def look_up(self, term: int, key: str) -> list[str | None] | None:
        found, traced = self._states.get(term, key), self._by_id.get(term)
        # Only in a batch can a row pass without leaving a state: its line may never run.
        is_complete = traced and traced.is_complete and self.sees_every_row
        is_absent = traced and is_complete and traced.udf.takes_batches and traced.anchor
        return found if None not in found and (found or is_absent) else None

    def describe(self) -> list[dict[str, Any]]:
        """For the graph: how each term's state travels."""

        def transfer(traced: _Traced) -> str:
            if traced.spelling.key:
                return "stored by key"
            is_sure = traced.spelling.kind == "ever" or self._transfer == "embed"
            planned = "stored upstream" if self._transfer == "store" else "by size, none yet"
            return "embedded" if is_sure else " or ".join(traced.transfers) or planned

        return [
            {
                "udf": e.udf.name,
                "term": str(e.spelling),
                "transfer": transfer(e),
                "unknown": e.unknown,
            }
            for e in self._by_id.values()
        ]

    def close(self) -> None:
        udfs, hopeful, self._hopeful = self._dataflow.udfs, self._hopeful, []
        for each in hopeful:
            if missing := sorted({term.udf for term in each.spellings} - udfs.keys()):
                self._say(
                    f"The condition at {each.place} was never tried: the job had no UDF named "
                    f"{checks.listed(missing)}. It had: {checks.listed(udfs) or 'none'}."
                )
        for traced in self._by_id.values():
            self._sum_up(traced)
        self._by_id.clear()
        self._traced.clear()

    def _store(self, traced: _Traced, key: str, fingerprint: int | None, state: str | None) -> None:
        try:
            is_shared = self._states.put(traced.id, key, fingerprint, state)
        except sqlite3.Error as error:
            traced.is_complete = False
            self._say_once(traced, f"A state of {traced.spelling} could not be kept: {error}.")
            return
        if is_shared:
            sentence = "The key of {} is not unique: several rows of {} have {}."
            facts = traced.spelling, traced.udf.name
            self._say_once(
                traced, sentence.format(*facts, "the same"), sentence.format(*facts, key[:200])
            )

    def _say_once(self, traced: _Traced, text: str, with_data: str | None = None) -> None:
        if text not in traced.has_been_said:
            traced.has_been_said.add(text)
            self._say(*([with_data, text] if with_data else [text]))

    def _sum_up(self, traced: _Traced) -> None:
        if traced.unknown:
            rows = counted(traced.unknown, "row")
            self._say(f"{rows} had unknown state for {traced.spelling}, and did not stop.")


def _why_unknown(traced: _Traced) -> str:
    other = "has a key that it never saw" if traced.spelling.key else "its state has been released"
    return (
        f"A row has unknown state for {traced.spelling}: it passed {traced.udf.name} before the "
        f"breakpoint was set, or {other}. Such rows do not stop, and are counted."
    )
