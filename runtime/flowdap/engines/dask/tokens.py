"""Keeps a class's methods debuggable after Dask has made a token of it.

Dask tries each pickle by loading it. That replaces the methods of a script's class with copies,
whose code has neither a file name nor probes.
"""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from types import CodeType, FunctionType
from typing import Any

from flowdap import origins, udfs
from flowdap.engines.fitting import Fitting


class _Trip:
    def __init__(self) -> None:
        self.originals: dict[Hashable, CodeType] = {}
        self.copies: list[FunctionType] = []


_trip = ContextVar[_Trip | None]("trip", default=None)


def hook(fitting: Fitting) -> None:
    fitting.around("dask.tokenize", "_normalize_pickle", _normalize, takes="o")
    fitting.around("cloudpickle.cloudpickle", "_function_getstate", _leave, takes="func")
    fitting.around("cloudpickle.cloudpickle", "_make_function", _return, takes="code")


def _normalize(original: Callable[[object], object], value: object) -> object:
    assert udfs.debugger is not None
    trip = _Trip()
    outer, shipping = _trip.set(trip), udfs.is_shipping.set(False)
    try:
        return original(value)
    finally:
        _trip.reset(outer)
        udfs.is_shipping.reset(shipping)
        for copy in trip.copies:  # only now, so that the token is the one that Dask would get
            copy.__code__ = trip.originals.get(_likeness(copy.__code__), copy.__code__)


def _leave(original: Callable[[FunctionType], object], function: FunctionType) -> object:
    assert udfs.debugger is not None
    if (trip := _trip.get()) and origins.is_users(function.__code__.co_filename):
        trip.originals[_likeness(udfs.debugger.pristine(function.__code__))] = function.__code__
    return original(function)


def _return(original: Callable[..., FunctionType], *args: Any) -> FunctionType:
    function = original(*args)
    if trip := _trip.get():
        trip.copies.append(function)
    return function


def _likeness(code: CodeType) -> Hashable:
    return code.co_qualname, code.co_firstlineno, code.co_code, code.co_linetable, code.co_names
