"""What Ray Data is given in place of a UDF, and what a worker makes of it."""

import inspect
from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any

from flowdap import cpython, udfs
from flowdap.callables import Function
from flowdap.engines.ray import tasks
from flowdap.engines.ray.apis import Api
from flowdap.engines.ray.internals import is_users
from flowdap.udfs import Udf


class Usage:
    """One operator's use of a UDF. `fn_args` and `fn_kwargs` are no part of its rows."""

    def __init__(self, udf: Udf, args: tuple[object, ...], kwargs: Mapping[str, object]) -> None:
        self.udf, self._args, self._kwargs = udf, args, kwargs

    def bind(self, function: Function) -> Function:
        function = partial(function, **self._kwargs) if self._kwargs else function
        return _Trailing(function, self._args) if self._args else function


class _Trailing:
    """As `partial`, but its arguments come after the row."""

    def __init__(self, function: Function, args: tuple[object, ...]) -> None:
        self.__wrapped__, self._args = function, args

    def __call__(self, row: object) -> object:
        try:
            return self.__wrapped__(row, *self._args)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise


def code_of(function: Function) -> Function:
    """What rows are given to."""
    return function.__call__ if isinstance(function, type) else function


def declare(function: Function, api: Api) -> Udf:
    is_class, call = isinstance(function, type), code_of(function)
    if not (inspect.isroutine(call) or isinstance(call, partial)):
        call = type(call).__call__
    # Ray awaits only what a class gives.
    is_async_generator = is_class and inspect.isasyncgenfunction(call)
    traits = api.traits(is_async_generator or inspect.isgeneratorfunction(call))
    if is_async_generator and not traits["iterates"]:  # even a `map` may then give several rows
        traits |= {"iterates": True, "skip": udfs.nothing}
    return tasks.declare(
        code_of(function),
        name=function.__name__ if is_class else None,
        arguments=udfs.ROW_ALONE,
        awaits=is_async_generator or (is_class and inspect.iscoroutinefunction(call)),
        is_copied_per_task=not is_class,
        **traits,
    )


def declare_constructor(kind: type, function: Function) -> Udf:
    name = f"{kind.__name__}.__init__"
    return tasks.declare(function, name=name, kind="constructor", skip=None)


def stand_in(function: Function, usage: Usage) -> tuple[Function, tuple[object, ...]]:
    """With the `fn_args` that go with it."""
    if not isinstance(function, type):
        return udfs.Travelling(usage.bind(function), usage.udf), ()
    base = _Host
    if usage.udf.awaits:
        base = _AsyncGeneratorHost if usage.udf.iterates else _AsyncHost
    construct: Function = function
    if is_users(function):
        construct = udfs.Travelling(function, declare_constructor(function, function))
    return type(function.__name__, (base,), names_of(function) | {"make": [construct]}), (usage,)


def names_of(kind: type) -> dict[str, object]:
    """Fused operators share an instance if their classes agree in these."""
    return {"__module__": kind.__module__, "__qualname__": kind.__qualname__}


class _Host:
    """Holds an instance of the user's class, which thus has nothing of flowdap's in it."""

    make: list[Function]  # a bare function would become a method

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        self._gates: dict[Usage, Function] = {}
        try:
            self._operator = self.make[0](*args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise

    def __call__(self, row: object, usage: Usage) -> Any:
        try:
            return self._gate(usage)(row)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise

    def _gate(self, usage: Usage) -> Function:
        if usage not in self._gates:
            self._gates[usage] = udfs.gated(usage.bind(self._operator), usage.udf)
        return self._gates[usage]


class _AsyncHost(_Host):
    async def __call__(self, row: object, usage: Usage) -> Any:
        try:
            return await self._gate(usage)(row)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise


class _AsyncGeneratorHost(_Host):
    async def __call__(self, row: object, usage: Usage) -> AsyncIterator[object]:
        try:
            async for item in self._gate(usage)(row):
                yield item
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
