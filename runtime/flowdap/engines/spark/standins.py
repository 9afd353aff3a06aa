"""What Spark pickles in place of a UDF, and what a worker makes of it."""

import inspect
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from flowdap import cpython, udfs
from flowdap.callables import Function, dissect
from flowdap.engines.spark import workers

_declared: dict[udfs.Udf, udfs.Udf] = {}
"""Spark knows a cached plan by its UDFs' bytes, and equal values need not pickle alike."""


class StandIn(udfs.Travelling):
    """The driver calls it too: there `reduce` merges the partitions' totals."""

    @property
    def name(self) -> str:
        return self._udf.name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return udfs.gated(self.__wrapped__, self._udf)(*args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        return arrive, (self.__wrapped__, self._udf)


def stand_in(function: Function, name: str | None, **traits: Any) -> StandIn:
    if not traits.get("draws"):
        traits["arguments"] = dissect(function).fixed_parameters
    return StandIn(function, declare(function, name, **traits))


def declare(function: Function, name: str | None, **traits: Any) -> udfs.Udf:
    udf = udfs.declare(
        function, name=name, locate=workers.locate, is_copied_per_task=True, **traits
    )
    return _declared.setdefault(udf, udf)


def arrive(function: Function, udf: udfs.Udf) -> Function:
    if udf.sweeps:
        udf = udf._replace(
            roams=udf.roams or workers.has_row_threads, sweeps_scalars=workers.has_scalar_columns
        )
    if udf.draws and udf.iterates and not is_generator(function):
        gate = _gate_keeping_result(function, udf)
    else:
        gate = udfs.gated(function, udf)
    if gate is not function:
        if udf.count_rows and udf.arguments is None:  # a group's key is passed if it has room
            with suppress(TypeError):
                vars(gate)["__signature__"] = positional_signature(function)
        vars(gate)[workers.UNCHECKED] = partial(arrive, function, udf._replace(contract=None))
    return gate


def is_generator(function: Function) -> bool:
    entry = dissect(function).entry
    return entry is not None and bool(entry.__code__.co_flags & inspect.CO_GENERATOR)


def positional_signature(function: Function) -> inspect.Signature:
    """As Spark's workers count parameters, which is with `self`."""
    names = inspect.getfullargspec(function).args
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature([inspect.Parameter(name, kind) for name in names])


class _Keeping:
    """Calls a UDF, and keeps a result that is not an iterator."""

    def __init__(self, function: Function) -> None:
        self.__wrapped__ = function
        self.kept: list[object] = []

    def __call__(self, *args: object) -> Iterable[object]:
        self.kept.clear()
        try:
            result = self.__wrapped__(*args)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        if isinstance(result, Iterator):
            return result
        self.kept.append(result)
        return result if type(result) in (list, tuple) else ()


def _gate_keeping_result(function: Function, udf: udfs.Udf) -> Function:
    """A gate that iterates is a generator, but Spark treats a list or a None in its own way."""
    keeping = _Keeping(function)
    gate = udfs.gated(keeping, udf)

    def call(*args: object) -> object:
        try:
            items = iter(gate(*args))
            first = list(islice(items, 1))
            if not keeping.kept:
                return chain(first, items)
            deque(items, maxlen=0)
            return keeping.kept.pop()
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise

    return call
