"""The iterator of a `Bag.map`. Dask's own is slow enough that this one hides the gate's cost."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from time import perf_counter
from typing import TYPE_CHECKING, Any, cast

from flowdap import cpython, udfs
from flowdap.callables import Function
from flowdap.engines.dask.stand_ins import PartitionStandIn, StandIn
from flowdap.probes.kinds import SCALARS

_BRIEF_SECONDS = 0.001
"""A stream that lasts longer has been worth starting."""


class _Map(map):  # type: ignore[type-arg]
    """A task's result may be lazy, and is then pickled. A gate cannot be, but its stand-in can."""

    __slots__ = ("arguments",)
    arguments: tuple[StandIn, Iterator[object]]

    def __reduce__(self) -> tuple[Any, ...]:
        return map, self.arguments


class _Results(chain):  # type: ignore[type-arg]
    __slots__ = ("__weakref__", "one_by_one")
    one_by_one: _Map

    def __reduce__(self) -> tuple[Any, ...]:
        return self.one_by_one.__reduce__()


class _Resumed(_Results):
    """A `map` can be drawn from again after any exception, StopIteration too. A chain cannot."""

    __slots__ = ()
    if not TYPE_CHECKING:
        __next__ = property(attrgetter("one_by_one.__next__"))


def stream(function: StandIn, rows: Iterable[object]) -> Iterator[object]:
    """As `map`, and as lazy."""
    gate, rows = function.gate(), iter(rows)
    one_by_one = _Map(gate, rows)
    one_by_one.arguments = function, rows
    # A stream is for one thread at a time, and the user's code may share a partition's iterator.
    if PartitionStandIn.exists or udfs.STREAM not in getattr(gate, "__dict__", ()):
        return one_by_one
    stretches = _stretches(gate, rows, on_end=lambda: _resume(weak()))
    results = cast(_Results, _Results.from_iterable(stretches))
    results.one_by_one, weak = one_by_one, weakref.ref(results)
    return results


def _resume(results: _Results | None) -> None:
    if results is not None:
        results.__class__ = _Resumed


def _scalar_type(values: list[object]) -> type | None:
    """Of the first. A None says nothing of those that follow."""
    return next((type(each) for each in values if type(each) in SCALARS and each is not None), None)


def _stretches(
    gate: Function, rows: Iterator[object], on_end: Callable[[], None]
) -> Iterator[Iterable[object]]:
    """Rows and results pass through lists, as a variable would keep them alive."""
    try:
        left, results = list(islice(rows, 1)), list[object]()
        quickly = partial(
            vars(gate)[udfs.STREAM],
            rows=rows,
            scalar=_scalar_type(left),
            emit=results.append,
            single=gate,
            hand_back=left.append,
            on_error=on_end,
        )
        brief = 0
        while True:
            if left:
                results.append(gate(left.pop()))
            if not results:
                return
            gives_scalars = _scalar_type(results) is not None
            yield map(list.pop, [results])
            if brief < udfs.SWEEPS_FOR_EACH_BATCH:
                began = perf_counter()
                yield quickly(gives_scalars=gives_scalars)
                brief += perf_counter() - began < _BRIEF_SECONDS
            else:
                yield map(gate, rows)
    except StopIteration:  # the UDF's own
        return
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise
    finally:
        on_end()
