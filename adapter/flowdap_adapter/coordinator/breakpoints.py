"""The job's breakpoints: what the user asked for, where each has bound, and its hits."""

import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from flowdap import origins
from flowdap.probes import expressions, templates
from flowdap.wire import messages
from flowdap_adapter.coordinator.binding import Source, Unbindable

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


@dataclass
class Breakpoint:
    id: int
    wish: Wish
    path: str | None
    line: int = 0
    problem: str | None = None
    awaits_function: bool = False
    hits: int = 0
    has_failed: bool = False

    @property
    def message(self) -> str | None:
        """Why it is unverified, if it is."""
        if self.awaits_function and not self.problem:
            return f"No UDF or function named {self.wish.function} has been loaded yet."
        return self.problem

    @property
    def place(self) -> str:
        return self.wish.function or f"{Path(self.path or '').name}:{self.line}"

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

    def replace(
        self, path: str | None, wishes: Sequence[Wish]
    ) -> tuple[list[Breakpoint], set[int]]:
        """Sets a file's breakpoints, or with None the functions'. Also gives the ids now gone."""
        old = [each for each in self if each.path == path]
        read = cache(_read)
        new = []
        for wish in wishes:
            kept = next((each for each in old if each.wish == wish and not each.problem), None)
            if kept:
                old.remove(kept)
            new.append(kept or self._bind(Breakpoint(next(self._ids), wish, path), read))
        for gone in old:
            del self._by_id[gone.id]
        self._by_id |= {each.id: each for each in new}
        return new, {gone.id for gone in old}

    def start_afresh(self) -> list[Breakpoint]:
        """For a new run, whose files or settings may differ. Returns those that have changed."""
        read = cache(_read)
        before = self._by_id
        self._by_id = {
            each.id: self._bind(Breakpoint(each.id, each.wish, each.path), read) for each in self
        }
        return [
            each
            for each in self
            if (each.line, each.message) != (before[each.id].line, before[each.id].message)
        ]

    def for_agents(self) -> messages.SetBreakpoints:
        return messages.SetBreakpoints(
            [
                messages.Breakpoint(
                    each.id,
                    each.path,
                    each.line,
                    each.wish.function,
                    each.wish.condition,
                    each.wish.log_message,
                )
                for each in self
                if not each.problem
            ]
        )

    def _bind(self, new: Breakpoint, read: Callable[[str], Source]) -> Breakpoint:
        new.line = new.wish.line
        try:
            if self.no_debug:
                raise Unbindable("The job was launched with 'noDebug', so it cannot stop.")
            _check(new.wish)
            if new.path is None:
                new.awaits_function = new.wish.function not in self._names_in_program(read)
            elif origins.is_shown(new.path, self.just_my_code):
                new.line = read(new.path).bind(new.wish.line)
            elif origins.is_ours(new.path):
                raise Unbindable("flowdap does not stop in its own code.")
            else:
                raise Unbindable('This is library code. Set "justMyCode": false to stop in it.')
        except Unbindable as problem:
            new.problem = str(problem)
        return new

    def _names_in_program(self, read: Callable[[str], Source]) -> set[str]:
        try:
            return read(self.program).names() if self.program else set()
        except Unbindable:
            return set()


def _read(path: str) -> Source:
    try:
        if not Path(path).is_file():
            raise Unbindable(f"There is no file {path}.")
        return Source(Path(path).read_bytes())
    except OSError as error:
        raise Unbindable(f"Cannot read {path}: {error.strerror}.") from None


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
