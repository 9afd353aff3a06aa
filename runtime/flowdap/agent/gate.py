"""The row gate: the one wrapper that every UDF call passes. This is the hot path."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Mapping, MutableSequence
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, Protocol

from flowdap import cpython
from flowdap.callables import Function, dissect
from flowdap.probes import GENERATED_FILENAME, expressions, kinds
from flowdap.records import Record
from flowdap.snapshots.claims import Claim
from flowdap.udfs import Udf

BEGUN, ENDED = 0, 1


class Seat:
    """One thread's place at one UDF."""

    __slots__ = ("begun", "calls", "slot", "token", "udf")

    def __init__(self, udf: str) -> None:
        self.udf = udf
        self.begun = 0
        self.calls: MutableSequence[int] = [0, 0]
        """How many have BEGUN, and how many have ENDED."""
        self.slot: int | None = None
        """Set once `calls` lies in the black box."""
        self.token: object = None
        """The same as the route's for as long as the agent has nothing to tell the thread."""


class Seats(threading.local):
    def __init__(self, udf: str) -> None:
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

    __slots__ = ("__weakref__", "anatomy", "function", "gate", "preparation", "token", "udf")

    def __init__(self, function: Function, udf: Udf) -> None:
        self.function = function
        self.udf = udf
        self.anatomy = dissect(function)
        self.token: object = object()
        self.preparation: Preparation | None = None
        self.gate: Callable[[], Any] = lambda: None
        """A weak reference, as a cycle would keep the operator alive."""


class Retry(Record):
    args: tuple[object, ...]
    kwargs: dict[str, object]


class Result(Record):
    value: object


class Keeper(Protocol):
    """The gate's slow paths. Each finds the call from the frame that calls it."""

    noted: dict[FrameType, Any]

    def attend(self, route: Route, seat: Seat) -> None: ...
    def conclude(self, is_over: bool) -> None: ...
    def recover(self, error: BaseException) -> Retry | Result | None: ...


# `calls.Call` reads the gate's variables by these names.
_GATE = """
def build(route, seats, keeper):
    function, noted, seat = route.function, keeper.noted, seats.mine

    {define} gate({arguments}):
        {take_seat}
        seat.calls[0] = seat.begun = seat.begun + 1
        while True:
            {unclaimed}
            try:
                try:
                    preparation = route.preparation if {shortcut} else None
                except Exception:
                    preparation = None
                if preparation is not None:
                    callee = preparation.plain
                else:
                    if seat.token is not route.token:
                        keeper.attend(route, seat)
                    preparation = route.preparation
                    {claim}
                    saved = None if {is_scalar} else preparation.save({arguments})
                    {stake}
                    choose = preparation.choose
                    callee = function if choose is None else choose({arguments})
                {call}
                if noted:
                    keeper.conclude(True)
                seat.calls[1] {count}
                return result
            except BaseException as error:
                outcome = keeper.recover(error)
                if type(outcome) is not Retry:
                    seat.calls[1] += 1
                if outcome is None:
                    hide_current_frame(error)
                    raise
            {release}
            if type(outcome) is not Retry:
                return {give}
            saved = preparation = None
            {take_arguments}

    return gate
"""
_UNARY = {
    "arguments": "row",
    "is_scalar": "type(row) in SCALARS",
    "values": "(row,)",
    "take_arguments": "(row,) = outcome.args",
}
_GENERAL = {
    "arguments": "*args, **kwargs",
    "is_scalar": "not kwargs and len(args) == 1 and type(args[0]) in SCALARS",
    "values": "(*args, *kwargs.values())",
    "take_arguments": "args, kwargs = outcome",
}
_SHARING = {
    "take_seat": "seat = seats.mine",
    "unclaimed": "claim = None",
    "claim": "claim = None if {is_scalar} else Claim()",
    "stake": "if claim: claim.stake(saved, {values})",
    "release": """finally:
                if claim: claim.close()""",
}
_PRIVATE = dict.fromkeys(_SHARING, "")
_CALLEE = "callee({arguments})"
_PLAIN = {
    "define": "def",
    "call": f"result = {_CALLEE}",
    "count": "= seat.begun",  # calls do not overlap, which spares a read of shared memory
    "give": "outcome.value",
}
_AWAITING = _PLAIN | {"define": "async def", "call": f"result = await {_CALLEE}", "count": "+= 1"}
_ITERATING = {
    "define": "def",
    "count": "+= 1",
    "call": f"""result = None
                for item in {_CALLEE}:
                    if noted:
                        keeper.conclude(False)
                    has_yielded = True
                    yield item""",
    "give": "(yield from outcome.value)",
}
_KINDS = {"plain": _PLAIN, "awaiting": _AWAITING, "iterating": _ITERATING}


_TOKEN = "<token>"
_GLOBALS: dict[str, Any] = {
    "SCALARS": kinds.SCALARS,
    "Claim": Claim,
    "Retry": Retry,
    "hide_current_frame": cpython.hide_current_frame,
}


def build(route: Route, seats: Seats, keeper: Keeper) -> Function:
    gate: Function = _builder(route, shortcut="False")(route, seats, keeper)
    route.gate = weakref.ref(gate)
    return gate


def add_shortcut(route: Route, test: str, names: Mapping[str, object]) -> None:
    """Rows that pass `test` go straight to the plain code, for as long as the route's token holds.

    A call for each of the saver and the chooser would double what the gate costs.
    """
    if gate := route.gate():
        _GLOBALS.update(names)
        builder = _builder(route, f"{test} and seat.token is {_TOKEN!r}")
        code = next(each for each in builder.__code__.co_consts if isinstance(each, CodeType))
        constants = (route.token if each == _TOKEN else each for each in code.co_consts)
        gate.__code__ = code.replace(co_consts=tuple(constants))


def _builder(route: Route, shortcut: str) -> Any:
    anatomy, udf = route.anatomy, route.udf
    # A decorator may run a coroutine to its end, so only the undecorated kind is certain.
    flags = anatomy.entry.__code__.co_flags if anatomy.entry and not anatomy.decorated else 0
    kind = "iterating" if udf.iterates else "awaiting" if flags & cpython.CO_COROUTINE else "plain"
    return _compile(kind, udf.unary, udf.shares_arguments, shortcut)


@lru_cache(maxsize=256)
def _compile(kind: str, unary: bool, shares: bool, shortcut: str) -> Any:
    signature = _UNARY if unary else _GENERAL
    templates = _KINDS[kind] | (_SHARING if shares else _PRIVATE)
    parts = {name: part.format(**signature) for name, part in templates.items()}
    source = _GATE.format(**signature, **parts, shortcut=shortcut)
    defined: dict[str, Any] = {}
    exec(expressions.compile_quietly(source, "exec"), _GLOBALS, defined)
    return defined["build"]


def is_gate(frame: FrameType) -> bool:
    code = frame.f_code
    return code.co_name == "gate" and code.co_filename == GENERATED_FILENAME
