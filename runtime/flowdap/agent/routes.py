"""What a gate works with: the route to its UDF, and each thread's seat at that UDF."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, MutableSequence
from operator import length_hint
from typing import Any

from flowdap.agent.clocks import Meter
from flowdap.callables import Function, dissect
from flowdap.udfs import Udf
from flowdap.wire.blackbox import BEGUN, COUNTS, ENDED, ROWS_IN, ROWS_OUT, SWEEPING
from flowdap.wire.messages import Breach, Tally

_NEVER_HELD = Meter()


class Seat:
    """One thread's place at one UDF. With a `breach`, it counts how often that happens."""

    __slots__ = (
        *("_blank", "batch", "begun", "calls", "slot", "token", "udf"),
        *("errors", "held", "held_before", "is_timed", "lap", "returned", "seconds", "slow"),
    )

    def __init__(self, udf: Udf, breach: Breach | None = None) -> None:
        self.udf = udf.name
        self.token: object = None
        """The same as the route's for as long as the agent has nothing to tell the thread.
        Between timed tasks it is in a tuple."""
        self._blank = Tally(udf.name, udf.counts_input, udf.counts_output, breach)
        self.reset()

    def reset(self) -> None:
        self.begun = self.errors = 0
        self.batch: tuple[Iterator[object], int] | None = None
        """In a sweep that skims: the rows to come, and the position of the last."""
        self.is_timed = False
        self.seconds = self.returned = self.held_before = 0.0
        self.lap = 0.0
        """When a sweep's row began. As a local of the gate it measured slower on 3.11."""
        self.held = _NEVER_HELD
        self.slow = float("inf")
        """A timed call that takes longer goes to the keeper. So does one that has been held."""
        self.calls: MutableSequence[int] = [0] * COUNTS
        self.slot: int | None = None
        """Set once `calls` lies in the black box."""

    def add(self, index: int, count: Callable[..., int], /, *args: Any, **kwargs: Any) -> None:
        try:  # noqa: SIM105 - `suppress` would cost more than all the rest
            self.calls[index] += count(*args, **kwargs)
        except Exception:  # the engine has its own answer to such a value
            pass

    def end(self, *, has_output: bool) -> None:
        """For a call that has not ended in the usual way."""
        if self.calls[ENDED] >= self.calls[BEGUN]:  # it began before a fork, and is the parent's
            return
        self.batch, self.calls[ENDED] = None, self.ended + 1
        self.calls[ROWS_OUT] -= not (has_output or self._blank.counts_output)

    def end_sweep(self) -> None:
        self.batch, self.calls[ENDED] = None, self.ended
        self.calls[BEGUN] = self.begun = self.calls[ENDED]

    @property
    def is_sweeping(self) -> bool:
        return self.calls[BEGUN] >= SWEEPING

    def show_progress(self) -> None:
        """In the black box, where a long batch would look like one row that hangs."""
        batch, ended = self.batch, self.ended
        if batch and self.batch is batch:  # no other thread runs between this and the next line
            self.calls[ENDED] = ended

    @property
    def ended(self) -> int:
        """How many calls have. Any thread may ask."""
        if batch := self.batch:
            rows, last = batch
            return max(last - length_hint(rows) - 1, self.calls[ENDED])
        return self.calls[ENDED]

    @property
    def position(self) -> int:
        """Of the call in progress, from 1."""
        return self.ended + 1 if self.is_sweeping else self.begun

    def rows(self) -> tuple[int, int, int]:
        """The calls that have ended, and the rows in and out."""
        return self._blank.rows_of(self._counts())

    def tally(self) -> Tally:
        return self._blank.replace(slot=self.slot, counts=self._counts(), seconds=self.seconds)

    def _counts(self) -> list[int]:
        return [self.ended, self.calls[ROWS_IN], self.calls[ROWS_OUT]]


class Seats(threading.local):
    def __init__(self, udf: Udf) -> None:
        self.mine = Seat(udf)


class Preparation:
    """What is done before each call, given today's code and breakpoints."""

    __slots__ = ("choose", "generation", "plain", "save")

    def __init__(
        self,
        plain: Function,
        save: Callable[..., object],
        choose: Callable[..., Function] | None,
        generation: int,
    ) -> None:
        self.plain = plain
        """The UDF without the probes that were pulled up."""
        self.save = save
        """Keeps what a retry would need of the input."""
        self.choose = choose
        """Picks the plain or the probed code for a row, if some condition was pulled up."""
        self.generation = generation


class Route:
    """How calls reach one callable."""

    __slots__ = (
        *("__weakref__", "anatomy", "function", "gates"),
        *("is_timed", "preparation", "token", "udf"),
    )

    def __init__(self, function: Function, udf: Udf, *, is_timed: bool = False) -> None:
        self.function = function
        self.udf = udf
        self.is_timed = is_timed
        self.anatomy = dissect(function)
        self.token: object = object()
        self.preparation: Preparation | None = None
        self.gates: dict[Any, Callable[[], Any]] = {}
        """By shape. Weak references, as a cycle would keep the operator alive."""
