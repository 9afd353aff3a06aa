"""The iterator of a `Bag.map`. Dask's own is slow enough that this one hides the gate's cost."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count, islice
from operator import attrgetter
from typing import TYPE_CHECKING, cast

from flowdap import cpython, udfs
from flowdap.callables import Function
from flowdap.probes.kinds import SCALARS


class _Results(chain):  # type: ignore[type-arg]
    __slots__ = ("__weakref__", "one_by_one")
    one_by_one: Iterator[object]


class _Resumed(_Results):
    """A `map` can be drawn from again after any exception, StopIteration too. A chain cannot."""

    __slots__ = ()
    if not TYPE_CHECKING:
        __next__ = property(attrgetter("one_by_one.__next__"))


def stream(gate: Function, rows: Iterable[object]) -> Iterator[object]:
    """As `map`, and as lazy, but for one thread at a time."""
    if udfs.STREAM not in getattr(gate, "__dict__", ()):
        return map(gate, rows)
    rows = iter(rows)
    stretches = _stretches(gate, rows, on_end=lambda: _resume(weak()))
    results = cast(_Results, _Results.from_iterable(stretches))
    results.one_by_one, weak = map(gate, rows), weakref.ref(results)
    return results


def _resume(results: _Results | None) -> None:
    if results is not None:
        results.__class__ = _Resumed


def _stretches(
    gate: Function, rows: Iterator[object], on_end: Callable[[], None]
) -> Iterator[Iterable[object]]:
    try:
        left, results = list(islice(rows, 1)), list[object]()
        scalar = next(filter(SCALARS.__contains__, map(type, left)), None)
        quickly = partial(vars(gate)[udfs.STREAM], rows=rows, scalar=scalar, single=gate)
        for stretch in count():
            if not (left or results):
                return
            yield [results.pop() if results else gate(left.pop())]
            if stretch < udfs.SWEEPS_FOR_EACH_BATCH:
                yield quickly(hand_back=left.append, emit=results.append, on_error=on_end)
            else:
                yield map(gate, rows)
    except StopIteration:  # the UDF's own
        return
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise
    finally:
        on_end()
