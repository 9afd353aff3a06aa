"""Puts a sweep in place of the loop in which a worker calls a row UDF.

Spark's loops are closures, and differ between versions. Any other than the two that are known here
is left as it is, and calls the gate for each row.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from flowdap import cpython, udfs
from flowdap.callables import Function, cells_of


class _OverColumns:
    def __init__(self, gate: Function) -> None:
        self._gate = gate

    def __call__(self, *columns: Sequence[object]) -> list[object]:
        results: list[object] = []
        try:
            udfs.sweep(self._gate, results.append, *columns)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        return results


def quicken(loop: Any, serializer: Any) -> Any:
    version = sys.modules["pyspark"].__version__
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        if version.startswith("4.3.") and "_evaluate_batch_udf" in cells_of(loop):
            _sweep_arrow_batches(loop)
        elif version.startswith(("3.5.", "4.3.")):
            return _sweeping_pickled_rows(loop, serializer.batchSize)
    return loop


def _sweep_arrow_batches(loop: Any) -> None:
    """Given slices for offsets, Spark zips a batch into one row whose values are whole columns."""
    cells = cells_of(loop)
    evaluator, known = cells["_evaluate_batch_udf"], cells["udf_infos"].cell_contents
    evaluate = evaluator.cell_contents

    def evaluate_batch(function: Function, rows: list[object]) -> object:
        try:
            results = evaluate(function, rows)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        return results[0] if type(function) is _OverColumns else results

    evaluator.cell_contents = evaluate_batch
    for index, (gate, offsets, takes_nothing, *rest) in enumerate(known):
        if not takes_nothing and _can_sweep(gate, offsets):
            known[index] = _OverColumns(gate), [slice(o, o + 1) for o in offsets], False, *rest


def _sweeping_pickled_rows(loop: Any, size: int) -> Any:
    """For a lone UDF whose results need no conversion. Spark sends `size` of them at a time."""
    mapper = cells_of(loop).get("mapper")
    [(offsets, call)] = cells_of(mapper.cell_contents if mapper else loop)["udfs"].cell_contents
    [guarded] = cells_of(call).values()
    gate = cells_of(guarded.cell_contents)["f"].cell_contents
    if size < 1 or not _can_sweep(gate, offsets):
        return loop
    evaluate = sys.modules["pyspark.worker"].fail_on_stopiteration(_OverColumns(gate))

    def batches(rows: Iterator[Sequence[object]]) -> Iterator[list[object]]:
        try:
            while columns := list(zip(*islice(rows, size), strict=True)):
                yield evaluate(*map(columns.__getitem__, offsets))
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise

    return lambda _split, rows: chain.from_iterable(batches(rows))


def _can_sweep(gate: Function, offsets: Sequence[int]) -> bool:
    """A call with too few or too many arguments has to fail as it would have."""
    return udfs.can_sweep(gate) and gate.__code__.co_argcount == len(offsets)
