"""Watches a UDF draw from the iterator that is its last argument."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from types import CodeType
from typing import Any

from flowdap import cpython
from flowdap.agent.clocks import Stopwatch
from flowdap.agent.routes import Seat
from flowdap.snapshots.facets import CountsDraws
from flowdap.udfs import Udf
from flowdap.wire.blackbox import ROWS_IN


class Tap(CountsDraws):
    """It never draws ahead. Unlike a generator, it outlasts an error that the UDF passes over."""

    __slots__ = ("_count", "_failure", "_seat", "_source", "_watch", "last")

    # It has these if its source does. A `__getattr__` would slow every draw.
    close, send, throw = (property(attrgetter(f"_source.{e}")) for e in ("close", "send", "throw"))

    def __init__(self, seat: Seat, udf: Udf, watch: Stopwatch | None = None) -> None:
        self._source: Iterator[object] = iter(())
        self._watch = watch
        self.last: object = None
        self.drawn, self.has_failed = 0, False
        self._failure: tuple[int, CodeType, int] | None = None
        """The id of what a draw raised, and where it was drawn, as an id may be used again."""
        self._seat = seat
        self._count = udf.count_rows

    def fit(self, args: tuple[object, ...]) -> tuple[object, ...]:
        if args and isinstance(source := args[-1], Iterator):
            self._source = source
            return *args[:-1], self
        if args:
            self.last = args[-1]  # a collection, which cannot be watched
            self._seat.add(ROWS_IN, len, args[-1])
        return args

    def has_raised(self, error: BaseException) -> bool:
        """Then it is no fault of this UDF."""
        frames = cpython.traceback_frames(error)
        return any((id(error), frame.f_code, line) == self._failure for frame, line in frames)

    def __repr__(self) -> str:
        return repr(self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        """The UDF may return something lazy, for the engine to pickle."""
        from copy import copy

        return copy, (self._source,)

    def __iter__(self) -> Tap:
        return self

    def __next__(self) -> object:
        if watch := self._watch:
            watch.end_row() if self.drawn else watch.stop()
        try:
            item = self.last = next(self._source)
            self.drawn += 1
            if self._count is None:
                self._seat.calls[ROWS_IN] += 1
            else:
                self._seat.add(ROWS_IN, self._count, item)
            return item
        except BaseException as error:
            if not isinstance(error, StopIteration):
                self.has_failed = True
                if drawer := cpython.get_frame().f_back:  # a thread of native code has none
                    self._failure = id(error), drawer.f_code, drawer.f_lineno
            cpython.hide_current_frame(error)
            raise
        finally:
            if watch:
                watch.start()


Tap.__name__ = Tap.__qualname__ = "iterator"  # as messages name the type of a UDF's input
