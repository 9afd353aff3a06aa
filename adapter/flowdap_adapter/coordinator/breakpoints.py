"""The job's breakpoints: what the user asked for, where each has bound, and its hits."""

import itertools
import operator
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache

from flowdap import origins
from flowdap.probes import expressions, templates, terms
from flowdap.wire import messages
from flowdap_adapter.coordinator import sources
from flowdap_adapter.coordinator.binding import Unbindable, parsed
from flowdap_adapter.edits.lines import line_map

_HIT_CONDITION = re.compile(r"\s*(==|=|>=|<=|>|<|%|)\s*(\d{1,18})\s*(==\s*0\s*)?")
_HIT_TESTS: dict[str, Callable[[int, int], bool]] = {
    **dict.fromkeys(("", "=", "=="), operator.eq),
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "%": lambda hits, every: hits % every == 0,
}


@dataclass(frozen=True)
class Wish:
    """A breakpoint as the user set it."""

    line: int = 0
    function: str | None = None
    condition: str | None = None
    hit_condition: str | None = None
    log_message: str | None = None
    watch: messages.Watch | None = None


class Kind(Enum):
    FUNCTIONS = auto()
    WATCHES = auto()
    FOLLOWING = auto()


Group = str | Kind
"""The breakpoints that one request replaces: a file's, or all of a kind."""


@dataclass(frozen=True)
class Span:
    """What has become of a breakpoint's terms in this run."""

    terms: tuple[int, ...] = ()
    guard: str | None = None
    is_armed: bool = False
    message: str | None = None
    has_failed: bool = False


@dataclass
class Breakpoint:
    id: int
    wish: Wish
    group: Group
    line: int = 0
    text: bytes | None = None
    """The file's, as last saved. `line` is a line of this."""
    anchor: tuple[bytes, int] | None = None
    """Where it was set. It is followed from there each time, so a half-saved file loses nothing."""
    problem: str | None = None
    awaits_function: bool = False
    hits: int = 0
    has_failed: bool = False
    spellings: Sequence[terms.Spelling] = ()
    term_names: Sequence[str] = ()
    likely_udfs: frozenset[str] = frozenset()
    """What the source suggests, before the job has declared any."""
    term_anchors: dict[int, tuple[bytes, int]] = field(default_factory=dict)
    """As `anchor`, for the line of each of `spellings`."""
    span: Span = field(default_factory=Span)
    hopeless: tuple[str, messages.Fact] | None = None
    """A UDF in which it cannot fire, though it is bound, and why."""

    @property
    def path(self) -> str | None:
        return self.group if isinstance(self.group, str) else None

    def answers(self, wish: Wish) -> bool:
        """Whether a client that asks for `wish` means this one, which an edit may have moved."""
        is_unmoved = self.anchor is None or self.anchor[0] == self.text
        same = wish == replace(self.wish, line=self.line) or (is_unmoved and wish == self.wish)
        return same and not self.problem

    def line_in(self, text: bytes) -> int | None:
        assert self.anchor is not None
        anchor, line = self.anchor
        if text == anchor:
            return line
        # Where an edit has deleted its first line, it goes by the one that it is shown on.
        shown = self.text or anchor
        first = line_map(anchor, text).forward(line)
        return first or line_map(shown, text).forward(self.line)

    @property
    def message(self) -> str | None:
        """Why it is unverified, if it is."""
        if self.awaits_function and not self.problem:
            return f"No UDF or function named {self.wish.function} has been loaded yet."
        return self.problem or self.span.message

    @property
    def remark(self) -> str | None:
        return self.hopeless and f"It cannot fire in {self.hopeless[0]}: {self.hopeless[1].reason}."

    @property
    def place(self) -> str:
        if self.wish.watch:
            return f"the watch on {self.wish.watch.name}"
        return self.wish.function or f"{os.path.basename(self.path or '')}:{self.line}"

    def count_hit(self) -> bool:
        """Whether this hit is one that the user asked for."""
        self.hits += 1
        return self.wish.hit_condition is None or _hit_test(self.wish.hit_condition)(self.hits)


class BreakpointTable:
    def __init__(self) -> None:
        self.just_my_code = True
        self.no_debug = False
        self.program: str | None = None
        self._by_id: dict[int, Breakpoint] = {}
        self._ids = itertools.count(1)

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(self._by_id.values())

    def get(self, identifier: int | None) -> Breakpoint | None:
        return self._by_id.get(identifier or 0)

    def replace(self, group: Group, wishes: Sequence[Wish]) -> tuple[list[Breakpoint], set[int]]:
        """Also gives the ids that are now gone."""
        old = [each for each in self if each.group == group]
        new = []
        for wish in wishes:
            kept = next((each for each in old if each.answers(wish)), None)
            if kept:
                old.remove(kept)
            new.append(kept or self._create(next(self._ids), wish, group))
        for gone in old:
            del self._by_id[gone.id]
        self._by_id |= {each.id: each for each in new}
        return new, {gone.id for gone in old}

    def clear(self) -> None:
        self._by_id.clear()

    def follow_saves(self) -> list[Breakpoint]:
        """Moves breakpoints with their lines in saved files. Returns those that changed."""
        read = cache(sources.read)
        moved = [each for each in self if each.path and read(each.path) not in (None, each.text)]
        return [each for each in moved if self._bind(each, read(each.path or ""))]

    def start_afresh(self) -> list[Breakpoint]:
        """For a new run, whose files or settings may differ. Returns those that have changed."""
        for each in self:
            each.hits, each.has_failed, each.span, each.hopeless = 0, False, Span(), None
        self.replace(Kind.FOLLOWING, [])
        return [each for each in self if self._bind(each, _text_of(each))]

    def for_agents(
        self, running: sources.Sources, traced: Sequence[messages.Term]
    ) -> messages.SetBreakpoints:
        return messages.SetBreakpoints(
            [
                messages.Breakpoint(
                    each.id,
                    each.path,
                    each.line,
                    each.wish.function,
                    each.wish.condition,
                    each.wish.log_message,
                    [
                        (version, each.line_in(text))
                        for version, text in running.texts_of(each.path).items()
                        if text != each.text
                    ],
                    each.wish.watch,
                    list(each.span.terms),
                    each.term_names,
                    each.span.guard,
                )
                for each in self
                if not each.problem and (each.span.is_armed or not each.spellings)
            ],
            traced,
            awaits_graph=any(each.spellings for each in self),
        )

    def _create(self, identifier: int, wish: Wish, group: Group) -> Breakpoint:
        new = Breakpoint(identifier, wish, group, line=wish.line)
        self._bind(new, _text_of(new))
        return new

    def _bind(self, breakpoint: Breakpoint, text: bytes | None) -> bool:
        """Whether the client has anything new to learn."""
        before, wish = (breakpoint.line, breakpoint.message), breakpoint.wish
        breakpoint.problem = None
        try:
            if self.no_debug:
                raise Unbindable("The job was launched with 'noDebug', so it cannot stop.")
            _check(wish)
            if breakpoint.path:
                self._bind_line(breakpoint, breakpoint.path, text)
            elif wish.function is not None:
                breakpoint.awaits_function = wish.function not in self._names_in_program()
            self._find_terms(breakpoint)
        except Unbindable as problem:
            breakpoint.problem = str(problem)
        return before != (breakpoint.line, breakpoint.message)

    def _bind_line(self, breakpoint: Breakpoint, path: str, text: bytes | None) -> None:
        breakpoint.text = text
        if origins.is_ours(path):
            raise Unbindable("flowdap does not stop in its own code.")
        if not origins.is_shown(path, self.just_my_code):
            raise Unbindable('This is library code. Set "justMyCode": false to stop in it.')
        if text is None:
            raise Unbindable(f"There is no file {path}, or it cannot be read.")
        if breakpoint.anchor is None:
            breakpoint.line = parsed(text).bind(breakpoint.wish.line)
            breakpoint.anchor = text, breakpoint.line
            return
        anchor, line = breakpoint.anchor
        breakpoint.line = line_map(anchor, text).nearest(line)
        # The job's code has the line still, whatever state the file is in.
        with suppress(Unbindable):
            breakpoint.line = parsed(text).bind(breakpoint.line)

    def _find_terms(self, breakpoint: Breakpoint) -> None:
        wish = breakpoint.wish
        pieces = templates.split(wish.log_message or "")
        texts = filter(None, [wish.condition, *(e.text for e in pieces if e.is_expression)])
        trees = list(map(expressions.parse, texts))
        if not (names := terms.NAMES & set[str]().union(*map(expressions.names_in, trees))):
            return
        likely = self._names_in_program()
        if breakpoint.anchor:
            text, line = breakpoint.anchor
            names, likely = names - parsed(text).bound_names(line), likely | parsed(text).names()
        try:
            breakpoint.spellings = [each for tree in trees for each in terms.find(tree, names)]
        except SyntaxError as error:
            raise Unbindable(f"A term is malformed: {error.msg}.") from None
        breakpoint.term_names, breakpoint.likely_udfs = sorted(names), frozenset(likely)

    def _names_in_program(self) -> set[str]:
        with suppress(Unbindable):
            return parsed((self.program and sources.read(self.program)) or b"").names()
        return set()


def _text_of(breakpoint: Breakpoint) -> bytes | None:
    return sources.read(breakpoint.path) if breakpoint.path else None


def _check(wish: Wish) -> None:
    for what, text, parse in (
        ("condition", wish.condition, expressions.parse),
        ("log message", wish.log_message, templates.split),
    ):
        try:
            if text is not None:
                parse(text)
        except SyntaxError as error:
            raise Unbindable(f"The {what} has a syntax error: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise Unbindable(f"The {what} does not compile: {error!r}") from None
    if wish.hit_condition is not None:
        _hit_test(wish.hit_condition)


@cache
def _hit_test(text: str) -> Callable[[int], bool]:
    match = _HIT_CONDITION.fullmatch(text)
    if not match or (not int(match[2]) if match[1] == "%" else match[3]):
        raise Unbindable(f"The hit count {text!r} is not of the form 5, >= 5, < 5 or % 5.")
    test, number = _HIT_TESTS[match[1]], int(match[2])
    return lambda hits: test(hits, number)
