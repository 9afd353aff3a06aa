"""The row gate: the one wrapper that every UDF call passes.

Each gate is compiled from a template, less the lines that its UDF has no use for. A sweep is a gate
with the engine's loop over a batch inside it for the rows that take the shortcut. A stream is a
sweep for an engine that draws each result when it needs it.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from functools import lru_cache
from operator import length_hint
from types import CodeType, FrameType, FunctionType
from typing import Any, Protocol

from flowdap import cpython, udfs
from flowdap.agent import gate_templates
from flowdap.agent.clocks import Stopwatch, clock
from flowdap.agent.routes import Route, Seat, Seats
from flowdap.agent.taps import Tap
from flowdap.callables import Function
from flowdap.probes import GENERATED_FILENAME, compile_quietly, kinds
from flowdap.records import Record
from flowdap.snapshots import saver
from flowdap.snapshots.claims import Claim
from flowdap.wire import blackbox


class Retry(Record):
    args: tuple[object, ...]
    kwargs: dict[str, object]


class Result(Record):
    value: object


class Shortcut(Record):
    """Source that does the work of a route's `Preparation` for the common rows, with no call."""

    test: str = "False"
    """Whether the row may go to the plain code. It may raise, which means no."""
    saved: str = ""


class Keeper(Protocol):
    """The gate's slow paths. Each finds the call from the frame that calls it."""

    noted: dict[FrameType, Any]

    @property
    def is_tracking(self) -> bool: ...
    def attend(self, route: Route, seat: Seat) -> None: ...
    def readmit(self, route: Route, seat: Seat) -> bool: ...
    def conclude(self, value: object, items: object = None) -> object: ...
    def recover(self, error: BaseException) -> Retry | Result | None: ...
    def clock_off(self, seat: Seat, seconds: float) -> None: ...
    def clock_sweep(self, seat: Seat, slow_row: float) -> float: ...
    def note_slow(self, seconds: float) -> None: ...


EXHAUSTED = object()
"""In place of a value: the result that the engine iterates over has ended."""

_TOKEN = "<token>"
_GLOBALS: dict[str, Any] = {
    **saver.QUICK_NAMES,
    "EXHAUSTED": EXHAUSTED,
    "NO_ROW": udfs.NO_ROW,
    "SCALARS": kinds.SCALARS,
    "Claim": Claim,
    "Result": Result,
    "Retry": Retry,
    "Stopwatch": Stopwatch,
    "Tap": Tap,
    "clock": clock,
    "hide_current_frame": cpython.hide_current_frame,
    "length_hint": length_hint,
}


class _Shape(Record):
    """All that a gate's code depends on. The template's comments name its flags."""

    arity: int | None
    is_async: bool
    iterates: bool
    draws: bool
    takes_batches: bool
    counts_output: bool
    roams: bool
    shares: bool
    is_suspect: str
    is_timed: bool
    template: str = gate_templates.ROW
    sweeps_scalars: bool = False
    skims: bool = False
    """It spares each call its count. The seat works that out from the rows that are left."""

    @property
    def gives_batches(self) -> bool:
        return self.counts_output and not self.iterates

    @property
    def laps(self) -> bool:
        return self.is_timed and (self.is_async or self.iterates or self.draws)

    @property
    def is_clocked(self) -> bool:
        return self.is_timed and not self.laps

    @property
    def calls_plainly(self) -> bool:
        return not (self.iterates or self.is_clocked)


def build(route: Route, seats: Seats, keeper: Keeper) -> Function:
    shape = _shape_of(route)
    gate = _make(shape, route, seats, keeper)
    if entry := route.anatomy.entry:  # they appear in errors, Python's own and the engine's
        gate.__name__, gate.__qualname__ = entry.__name__, entry.__qualname__
    if route.udf.sweeps and shape.arity and not (shape.is_async or shape.roams):
        skims = route.udf.skims and not keeper.is_tracking
        swept = shape.replace(
            template=gate_templates.SWEEP, sweeps_scalars=route.udf.sweeps_scalars, skims=skims
        )
        vars(gate)[udfs.SWEEP] = _make(swept, route, seats, keeper)
    if route.udf.streams and not shape.is_async:
        streamed = shape.replace(template=gate_templates.STREAM)
        vars(gate)[udfs.STREAM] = _make(streamed, route, seats, keeper)
    return gate


def _make(shape: _Shape, route: Route, seats: Seats, keeper: Keeper) -> FunctionType:
    gate: FunctionType = _builder(shape, Shortcut())(route, seats, keeper)
    gate.__code__ = _named(gate.__code__, route)
    route.gates[shape] = weakref.ref(gate)
    return gate


def argument_names(arity: int) -> list[str]:
    """What a shortcut calls the arguments."""
    return [f"argument{index}" for index in range(arity)]


def add_shortcut(route: Route, shortcut: Shortcut, names: Mapping[str, object]) -> None:
    """It holds for as long as the route's token does. `names` are the globals of its source."""
    _GLOBALS.update(names)
    for shape, reference in route.gates.items():
        if gate := reference():
            code = _code_in(_builder(shape, shortcut))
            constants = (route.token if each == _TOKEN else each for each in code.co_consts)
            gate.__code__ = _named(code.replace(co_consts=tuple(constants)), route)


def is_gate(frame: FrameType) -> bool:
    code = frame.f_code
    if code.co_name != "gate" or code.co_filename != GENERATED_FILENAME:
        return False
    # What runs while a stream draws its next row is no part of any call of its own.
    return not (is_stream(code) and cpython.current_opname(frame) == "FOR_ITER")


def has_loop(gate: CodeType) -> bool:
    """Whether it is a sweep or a stream, which take their rows by keyword."""
    return gate.co_kwonlyargcount > 0


def is_stream(gate: CodeType) -> bool:
    return has_loop(gate) and bool(gate.co_flags & cpython.CO_SUSPENDS)


def _shape_of(route: Route) -> _Shape:
    anatomy, udf = route.anatomy, route.udf
    # A decorator may run a coroutine to its end, so only the undecorated kind is certain.
    is_bare = anatomy.entry is not None and not anatomy.decorated
    flags = anatomy.entry.__code__.co_flags if is_bare else 0
    # A probe at each `return` tests what a bare function gives, while its frame is there to keep.
    is_tested_here = udf.contract and (udf.iterates or not is_bare)
    return _Shape(
        arity=None if udf.arguments is None else len(udf.arguments),
        is_async=udf.awaits
        or bool(flags & (cpython.CO_ASYNC_GENERATOR if udf.iterates else cpython.CO_COROUTINE)),
        iterates=udf.iterates,
        draws=udf.draws,
        takes_batches=udf.count_rows is not None and not udf.draws,
        counts_output=udf.count_output is not None,
        roams=udf.roams or udf.shares_arguments,
        shares=udf.shares_arguments,
        is_suspect=f"not ({udf.contract.quick_test})" if udf.contract and is_tested_here else "0",
        is_timed=route.is_timed,
    )


@lru_cache(maxsize=256)
def _builder(shape: _Shape, shortcut: Shortcut) -> Any:
    def is_wanted(line: str) -> bool:
        terms = filter(None, line.partition("# if ")[2].split(" and "))
        return all(getattr(shape, e.removeprefix("not ")) != e.startswith("not ") for e in terms)

    lines = filter(is_wanted, shape.template.splitlines())
    # A thread's plain calls do not overlap, which spares a read of shared memory.
    overlaps = shape.is_async or shape.iterates
    is_own = f"seat.calls[{blackbox.ENDED}] < seat.begun"  # not if it began before a fork
    signature, names = _signature(shape.arity), argument_names(shape.arity or 0)
    test = test_of_scalars = shortcut.test
    if shape.sweeps_scalars or shape.template is gate_templates.STREAM:
        from flowdap.probes.folding import of_scalars

        test_of_scalars = of_scalars(test, names)
    source = "\n".join(lines).format(
        **signature,
        **vars(blackbox),
        async_="async " * shape.is_async,
        await_="await " * shape.is_async,
        is_quick=f"({test_of_scalars if shape.sweeps_scalars else test})",
        is_quick_scalar=f"({test_of_scalars})",
        is_free=f"seat.token is {_TOKEN!r}",
        row=f"({signature['arguments']})",
        rows="columns[0]" if shape.arity == 1 else "zip(*columns)",
        optional_arguments=", ".join(f"{name}=None" for name in names),
        save_quickly=shortcut.saved and f"saved = {shortcut.saved}",
        is_suspect=shape.is_suspect,
        watch="watch" if shape.laps else "None",
        count_end=f"+= {is_own}" if overlaps else "= seat.begun",
        count_output=f"seat.add({blackbox.ROWS_OUT}, route.udf.count_output, value)"
        if shape.counts_output
        else f"seat.calls[{blackbox.ROWS_OUT}] += 1",
    )
    defined: dict[str, Any] = {}
    exec(compile_quietly(source, "exec"), _GLOBALS, defined)
    return defined["build"]


def _signature(arity: int | None) -> dict[str, str]:
    if arity is None:
        return {
            "arguments": "*args, **kwargs",
            "is_scalar": "not kwargs and SCALARS.issuperset(map(type, args))",
            "values": "(*args, *kwargs.values())",
            "take_arguments": "args, kwargs = outcome",
        }
    names = argument_names(arity)
    return {
        "arguments": ", ".join(names),
        "is_scalar": " and ".join(f"type({name}) in SCALARS" for name in names) or "True",
        "values": f"[{', '.join(names)}]",
        "take_arguments": f"[{', '.join(names)}] = outcome.args",
    }


def _named(code: CodeType, route: Route) -> CodeType:
    """The engine may pass an argument by name. The gate's own names begin with a dot, so as not
    to clash. A sweep keeps its parameters' names, as it is called by those."""
    names = () if has_loop(code) else route.udf.arguments or ()
    names += code.co_varnames[len(names) : code.co_argcount + code.co_kwonlyargcount]
    own = [f".{name}" for name in code.co_varnames[len(names) :]]
    enclosed = [f".{name}" for name in code.co_freevars]
    return code.replace(co_varnames=(*names, *own), co_freevars=tuple(enclosed))


def _code_in(builder: Function) -> CodeType:
    return next(each for each in builder.__code__.co_consts if isinstance(each, CodeType))
