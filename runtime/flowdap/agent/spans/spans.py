"""The terms that are in force in this process, and the expressions that use them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from flowdap import cpython
from flowdap.agent import calls
from flowdap.agent.errands import Refusal
from flowdap.agent.spans import packing
from flowdap.agent.spans.downstream import Ambiguous, Downstream, UnknownState
from flowdap.agent.spans.slates import Slate, open_keyed_slate, open_plain_slate
from flowdap.agent.spans.upstream import Capture, Upstream
from flowdap.callables import Function
from flowdap.copies import originals
from flowdap.probes import RETURN, expressions, terms
from flowdap.wire.messages import Breakpoint, Term

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.armed import Armed
    from flowdap.agent.routes import Route
    from flowdap.agent.views import View

_Choose = Callable[..., Function]


class Spans:
    def __init__(self, agent: Agent, run_folder: str) -> None:
        self.upstream, self.downstream = Upstream(agent, run_folder), Downstream(agent, run_folder)
        self.terms: dict[int, Term] = {}
        self._probes: dict[tuple[int, int], Capture] = {}
        self._rewritten: dict[tuple[int, str], str] = {}

    def replace(self, wanted: Sequence[Term]) -> None:
        self.terms = {term.id: term for term in wanted}
        self._probes = {key: each for key, each in self._probes.items() if key[0] in self.terms}
        self._rewritten = {}

    # Upstream

    def probes_for(self, code: CodeType, version: str, udfs: Collection[str]) -> Iterator[Capture]:
        """`udfs` are those that the code is the entry of."""
        for term in self._captured():
            lines = [RETURN] if term.udf in udfs and (term.key or term.line == RETURN) else []
            if term.line != RETURN and term.path == originals[code.co_filename]:
                line = dict(term.older_lines).get(version, term.line)
                if term.udf in udfs or not _is_left_to_function(code, line, term):
                    lines += {each for _, _, each in code.co_lines() if each and each == line}
            for each in lines:
                yield self._probes.setdefault((term.id, each), Capture(term, each, self.upstream))

    def opening(self, route: Route, choose: _Choose | None) -> _Choose | None:
        """For a UDF that some term names: a chooser that also gives each call a slate."""
        own = {term.id: term for term in self._captured() if term.udf == route.udf.name}
        function, is_keyed = route.function, any(term.key for term in own.values())
        open_slate = open_keyed_slate if is_keyed else open_plain_slate

        def open_and_choose(*args: object, **kwargs: object) -> Function:
            open_slate(cpython.get_frame(1), own)
            return function if choose is None else choose(*args, **kwargs)

        return open_and_choose if own else None

    def mark(self, view: View, term: int, key: str | None) -> str | None:
        """For `%follow`: tags what the call gives, or else returns the text of its key."""
        call = view.call
        if call is None or (key is None and call.preparation is None):
            raise Refusal("Only a UDF call that has begun can be followed.")
        if key is not None:
            return packing.key_text(view.run(key)[1])
        call.notes.slate = call.notes.slate or Slate({})
        call.notes.slate.sent[term] = True
        return None

    # Downstream

    def give_screen(self, probe: Armed) -> None:
        """A row that carries its states can be ruled out in the UDF's own frame."""
        spec, recall = probe.spec, self.downstream.recall
        own = {each: self.terms[each] for each in spec.terms}
        if spec.condition and all(each.key is None for each in own.values()):
            probe.screen = self._with_look_ups(spec, spec.condition)
            probe.helpers = {terms.LOOK_UP: lambda _, term: recall(own[term])}

    def evaluate(self, spec: Breakpoint, source: str, frame: FrameType, **extras: object) -> Any:
        """A condition, or a part of a log message. Raises UnknownState."""
        call = calls.find_call(cpython.stack(frame))
        extras[terms.LOOK_UP] = partial(self._look_up, call)
        return calls.evaluate(self._with_look_ups(spec, source), frame, **extras)

    def holds(self, spec: Breakpoint, frame: FrameType, **extras: object) -> bool:
        if not self.terms.keys() >= set(spec.terms):  # a running frame's, and gone
            return False
        try:
            return bool(self.evaluate(spec, spec.condition or "True", frame, **extras))
        except UnknownState as unknown:
            if call := calls.find_call(cpython.stack(frame)):
                self.downstream.count_unknown(unknown.term, call)
        except Exception:
            # A followed key may make no sense in another UDF than the one that the row goes to.
            if any(self.terms[each].kind != "follow" for each in spec.terms):
                raise
        return False

    def for_console(self, view: View, source: str) -> str:
        if not (names := terms.NAMES - view.namespace().keys()):
            return source
        with suppress(SyntaxError):  # `View.run` says it better
            if names & expressions.names_in(ast.parse(source.strip())):
                view.extras[terms.LOOK_UP] = partial(self._look_up, view.call)
                return _rewrite(source, names, list(self._captured()))
        return source

    def known_in(self, view: View) -> Iterator[tuple[str, object]]:
        """For the Upstream scope."""
        for term in self._captured():
            spelling = terms.Spelling(*term.spelling)
            with suppress(Exception):  # its state is unknown, or its key is not to be had here
                if view.call and view.call.route.udf.name != term.udf:
                    key = [view.run(spelling.key)[1]] if spelling.key else []
                    try:
                        yield str(spelling), self._look_up(view.call, term.id, *key)
                    except Ambiguous as ambiguity:
                        yield str(spelling), ambiguity

    def _with_look_ups(self, spec: Breakpoint, source: str) -> str:
        if (spec.id, source) not in self._rewritten:
            own = [self.terms[each] for each in spec.terms]
            self._rewritten[spec.id, source] = _rewrite(source, spec.term_names, own)
        return self._rewritten[spec.id, source]

    def _captured(self) -> Iterator[Term]:
        return (term for term in self.terms.values() if term.kind != "follow")

    def _look_up(self, call: calls.Call | None, term: int, *key: object) -> Any:
        return self.downstream.look_up(self.terms[term], call, *key)


def _is_left_to_function(code: CodeType, line: int | None, term: Term) -> bool:
    """A comprehension or a lambda shares its first line with a function whose names it lacks."""
    if not (code.co_name.startswith("<") and code.co_firstlineno == line):
        return False
    names = expressions.names_in(expressions.parse(term.expression))
    return names.isdisjoint(code.co_varnames + code.co_cellvars)


def _rewrite(source: str, names: Collection[str], candidates: list[Term]) -> str:
    def identify(typed: terms.Spelling) -> str:
        matches = [term for term in candidates if _is_spelled(term, typed)]
        if not matches:
            raise Refusal(f"{typed} is not being captured. Use it in a breakpoint first.")
        term = max(matches, key=lambda each: terms.Spelling(*each.spelling)[3:] == typed[3:])
        return f"{term.id}, {typed.key or terms.Spelling(*term.spelling).key or ''}"

    return terms.rewrite(source, names, identify)


def _is_spelled(term: Term, typed: terms.Spelling) -> bool:
    own = terms.Spelling(*term.spelling)
    is_same = ast.unparse(expressions.parse(own.expression)) == typed.expression
    return is_same and own[:2] == typed[:2] and typed.line in (own.line, term.line)
