"""A UDF call in progress, as seen through its gate's frame."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Collection, Iterable
from functools import cached_property, lru_cache
from itertools import takewhile
from types import FrameType
from typing import TYPE_CHECKING, Any

from flowdap import cpython, snapshots
from flowdap.agent.gate import Result, has_loop, is_gate, is_stream
from flowdap.agent.routes import Preparation, Route, Seat
from flowdap.agent.taps import Tap
from flowdap.callables import Function

if TYPE_CHECKING:
    from flowdap.agent.spans.slates import Slate
    from flowdap.snapshots.input import Input

Arguments = tuple[tuple[object, ...], dict[str, object]]

RETRY = "retry"
SKIP = "skip"


class Notes:
    """What the agent remembers of a call that the user, or a probe, has looked at."""

    def __init__(self, gate_frame: FrameType) -> None:
        self._gate_frame = gate_frame
        self.returned_from: tuple[FrameType, int] | None = None
        """The UDF's frame and its last offset, kept for a result that may break the contract."""
        self.slate: Slate | None = None
        self.verdict: str | Result | None = None
        """RETRY, SKIP, or the result to give. The call is to be abandoned."""
        self.spared: Collection[int] = ()
        """The arguments, by position, that the verdict leaves as they are."""
        self.sample: Callable[[Call, object], None] | None = None
        """Wants to see the call's first result."""

    @property
    def is_blank(self) -> bool:
        is_looked_at = self.returned_from or self.slate or "input" in vars(self)
        return not is_looked_at and self.verdict is None

    @cached_property
    def input(self) -> Input:
        return Call(self._gate_frame).saved_input()


noted: dict[FrameType, Notes] = {}
"""By the gate's frame, which takes its entry along when it ends."""


def notes_of(gate_frame: FrameType) -> Notes:
    return noted.get(gate_frame) or noted.setdefault(gate_frame, Notes(gate_frame))


class Call:
    def __init__(self, frame: FrameType) -> None:
        code = frame.f_code
        # Before 3.13 a frame keeps a copy of `f_locals`, and with it this row, so a stream must end
        # here. Nothing is called until it has been told, or its thread could draw the next row.
        ends_stream = not cpython.LOCALS_WRITE_THROUGH and is_stream(code)
        variables = frame.f_locals
        if ends_stream and ".seat" in variables:
            variables[".seat"].token = None
        named = map(variables.get, code.co_varnames[: code.co_argcount])
        self.frame = frame
        self.route: Route = variables[".route"]
        self.seat: Seat | None = variables.get(".seat")
        self.args: tuple[object, ...] = variables.get(".args") or tuple(named)
        self.kwargs: dict[str, object] = variables.get(".kwargs", {})
        self.position: int = self.seat.position if self.seat else 0
        """Among the rows that this thread has given to this UDF, from 1."""
        self.tap: Tap | None = variables.get(".tap")
        self.has_yielded = ".has_yielded" in variables
        self.preparation: Preparation | None = variables.get(".preparation")
        """None until the UDF is about to be called."""
        self.error: BaseException | None = variables.get(".error")
        """What has left the UDF."""
        self._saved = variables.get(".saved")
        self._claim = variables.get(".claim")
        self._is_swept = has_loop(code)

    @property
    def function(self) -> Function:
        return self.route.function

    @property
    def notes(self) -> Notes:
        if self._is_swept and self.seat:
            self.seat.token = None  # a sweep looks for notes only then
        return notes_of(self.frame)

    @property
    def row(self) -> object:
        return self.tap.last if self.tap else self.as_row((self.args, self.kwargs))

    def is_own_frame(self, frame: FrameType) -> bool:
        """Whether it is the UDF's, and not a helper's or one of a recursion."""
        callers = takewhile(lambda each: each is not self.frame, cpython.stack(frame.f_back))
        is_entry = self.route.anatomy.is_entry
        return is_entry(frame.f_code) and all(each.f_code is not frame.f_code for each in callers)

    def as_arrived(self) -> Arguments:
        """It takes no notes, which would cost the call its quick way out."""
        return (noted.get(self.frame) or Notes(self.frame)).input.as_arrived()

    def saved_input(self) -> Input:
        return snapshots.Input(self.args, self.kwargs, self._saved, self._claim)

    def as_recorded(self) -> Arguments:
        """The input as it arrived. Of an iterator there is only the item that was drawn last."""
        args, kwargs = self.notes.input.as_arrived()
        if self.tap and self.tap.drawn:
            args = *args[:-1], iter([self.tap.last])
        return args, kwargs

    def by_name(self, arguments: Arguments) -> dict[str, object]:
        args, kwargs = arguments
        names = self.route.anatomy.parameters
        extra = (f"arg{index}" for index in range(len(names), len(args)))
        return dict(zip((*names, *extra), args, strict=False)) | kwargs

    def as_row(self, arguments: Arguments) -> object:
        args, kwargs = arguments
        if len(args) + len(kwargs) == 1:
            return args[0] if args else next(iter(kwargs.values()))
        named = self.by_name(arguments)
        return _row_type(tuple(named))(*named.values())

    def replace_row(self, row: Any) -> None:
        """Makes `row` the input of a retry."""
        if self.tap:
            raise ValueError("this row was drawn from an iterator, and cannot be put back")
        count = len(self.args) + len(self.kwargs)
        values = (row,) if count == 1 else tuple(row)
        if len(values) != count:
            raise ValueError(f"this UDF's row is a tuple of {count} arguments")
        by_keyword = dict(zip(self.kwargs, values[len(self.args) :], strict=True))
        self.notes.input.replace(values[: len(self.args)], by_keyword)


def find_call(frames: Iterable[FrameType]) -> Call | None:
    """The innermost call on a stack."""
    return next(map(Call, filter(is_gate, frames)), None)


def find_row(frame: FrameType) -> object:
    if call := find_call(cpython.stack(frame)):
        return call.row
    raise NameError("name 'row' is not defined: this frame is not under a UDF")


def evaluate(source: str, frame: FrameType, call: Call | None = None, /, **extras: object) -> Any:
    """The value of a user's expression, in which `row` is that of `call`, or the frame's own."""
    from flowdap.probes import expressions  # most workers have no breakpoint

    find = (lambda _: call.row) if call else find_row
    return expressions.evaluate(source, frame, find, **extras)


@lru_cache(maxsize=256)
def _row_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("row", fields, rename=True)
