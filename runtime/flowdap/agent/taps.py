"""Watches a UDF draw from the iterator that is its last argument."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from flowdap import cpython
from flowdap.agent.clocks import Stopwatch
from flowdap.agent.routes import Seat
from flowdap.snapshots.facets import CountsDraws
from flowdap.udfs import Udf
from flowdap.wire.blackbox import ROWS_IN


class Tap(CountsDraws):
    """It never draws ahead. Unlike a generator, it outlasts an error that the UDF passes over."""

    __slots__ = ("_count", "_seat", "_source", "_watch", "failure", "last")

    # It has these if its source does. A `__getattr__` would slow every draw.
    close, send, throw = (property(attrgetter(f"_source.{e}")) for e in ("close", "send", "throw"))

    def __init__(self, seat: Seat, udf: Udf, watch: Stopwatch | None = None) -> None:
        self._source: Iterator[object] = iter(())
        self._watch = watch
        self.last: object = None
        self.drawn, self.has_failed = 0, False
        self.failure: int | None = None
        """The id of what the last draw raised, which is no fault of this UDF."""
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
            self.failure = None  # another exception may be given that id
            if self._count is None:
                self._seat.calls[ROWS_IN] += 1
            else:
                self._seat.add(ROWS_IN, self._count, item)
            return item
        except BaseException as error:
            self.failure = None if isinstance(error, StopIteration) else id(error)
            self.has_failed |= self.failure is not None
            cpython.hide_current_frame(error)
            raise
        finally:
            if watch:
                watch.start()


Tap.__name__ = Tap.__qualname__ = "iterator"  # as messages name the type of a UDF's input
