"""The row gate: the one wrapper that every UDF call passes. This is the hot path."""

from __future__ import annotations

import threading
from collections import namedtuple
from collections.abc import Callable, Generator, Iterable
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from flowdap import cpython
from flowdap.callables import Function, dissect
from flowdap.udfs import Udf


class Seat:
    """One thread's place at one UDF."""

    __slots__ = ("rows", "token", "udf")

    def __init__(self, udf: str) -> None:
        self.udf = udf
        self.rows = 0
        self.token: object = None
        """The same as the route's for as long as the agent has nothing to tell the thread."""


class Seats(threading.local):
    def __init__(self, udf: str) -> None:
        self.mine = Seat(udf)


class Route:
    """How calls reach one callable, given today's breakpoints."""

    __slots__ = ("anatomy", "choose", "function", "token", "udf")

    def __init__(self, function: Function, udf: Udf) -> None:
        self.function = function
        self.udf = udf
        self.anatomy = dissect(function)
        self.token: object = self
        self.choose: Callable[..., Function] | None = None
        """Picks the plain or the probed code for a row, if some condition was pulled up."""


def build(route: Route, seats: Seats, attend: Callable[[Route, Seat], None]) -> Function:
    """The gate that has the UDF's own kind. The variants repeat themselves to spare a call."""
    function = route.function

    def unary_gate(row: object) -> object:
        seat = seats.mine
        try:
            if seat.token is not route.token:
                attend(route, seat)
            choose = route.choose
            result = (function if choose is None else choose(row))(row)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        seat.rows += 1
        return result

    def gate(*args: object, **kwargs: object) -> object:
        seat = seats.mine
        try:
            if seat.token is not route.token:
                attend(route, seat)
            choose = route.choose
            result = (function if choose is None else choose(*args, **kwargs))(*args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        seat.rows += 1
        return result

    def generator_gate(*args: object, **kwargs: object) -> Generator[object, object, object]:
        seat = seats.mine
        try:
            if seat.token is not route.token:
                attend(route, seat)
            result = yield from function(*args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        seat.rows += 1
        return result

    async def coroutine_gate(*args: object, **kwargs: object) -> object:
        seat = seats.mine
        try:
            if seat.token is not route.token:
                attend(route, seat)
            result = await function(*args, **kwargs)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        seat.rows += 1
        return result

    anatomy = route.anatomy
    # A decorator may turn a generator into a list, so only the undecorated kind is certain.
    flags = anatomy.entry.__code__.co_flags if anatomy.entry and not anatomy.decorated else 0
    if flags & cpython.CO_GENERATOR:
        return generator_gate
    if flags & cpython.CO_COROUTINE:
        return coroutine_gate
    return unary_gate if route.udf.unary else gate


_GATES = frozenset(id(each) for each in build.__code__.co_consts if isinstance(each, CodeType))


def is_gate(frame: FrameType) -> bool:
    return id(frame.f_code) in _GATES


class Call(NamedTuple):
    """A UDF call in progress."""

    route: Route
    seat: Seat | None
    args: tuple[object, ...]
    kwargs: dict[str, object]

    @property
    def arguments(self) -> dict[str, object]:
        names = self.route.anatomy.parameters
        extra = (f"arg{index}" for index in range(len(names), len(self.args)))
        return dict(zip((*names, *extra), self.args, strict=False)) | self.kwargs

    @property
    def row(self) -> object:
        if len(self.args) == 1 and not self.kwargs:
            return self.args[0]
        arguments = self.arguments
        if len(arguments) == 1:
            return arguments.popitem()[1]
        return _row_type(tuple(arguments))(*arguments.values())


def find_call(frames: Iterable[FrameType]) -> Call | None:
    """The innermost call on a stack."""
    for frame in filter(is_gate, frames):
        variables = frame.f_locals
        args = (variables["row"],) if "row" in variables else variables["args"]
        return Call(variables["route"], variables.get("seat"), args, variables.get("kwargs", {}))
    return None


def find_row(frame: FrameType) -> object:
    if call := find_call(cpython.stack(frame)):
        return call.row
    raise NameError("name 'row' is not defined: this frame is not under a UDF")


@lru_cache(maxsize=256)
def _row_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("row", fields, rename=True)
