"""Ending a call early: when that would be wrong, and how the call is made to unwind."""

import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType

from flowdap.agent.calls import Call, noted
from flowdap.probes.cleanup import delicate_lines


class Abandoned(KeyboardInterrupt):
    """Unwinds a call to its gate. `except Exception` lets it pass."""


def is_pending(gate_frame: FrameType) -> bool:
    return (notes := noted.get(gate_frame)) is not None and notes.verdict is not None


def any_pending() -> bool:
    return any(map(is_pending, list(noted)))


def is_abandoned(stack: Iterable[FrameType]) -> bool:
    return bool(noted) and any(map(is_pending, stack))


def unwind_if_safe(
    stack: Iterable[FrameType], original: Callable[[CodeType], CodeType], *, mid_line: bool
) -> None:
    """Raises in an abandoned call, unless it is cleaning up. Then a later line will."""
    if _is_unwinding():
        return
    for depth, frame in enumerate(stack):
        if is_pending(frame):
            raise Abandoned
        delicate = delicate_lines(original(frame.f_code))
        unguarded = delicate.unguarded | delicate.acquiring if mid_line else delicate.unguarded
        if frame.f_lineno in delicate.cleaning or (not depth and frame.f_lineno in unguarded):
            return


def why_not_retry(call: Call) -> str | None:
    if call.has_yielded:
        return "it has emitted rows already, which would be emitted twice"
    return call.notes.input.obstacle


def why_not_skip(call: Call, *, whole_batch: bool) -> str | None:
    udf = call.route.udf
    if udf.skip is None:
        return f"the engine needs a result from {udf.name} for every row, as it does of a key"
    if call.has_yielded:
        return "it has emitted rows already"
    if udf.count_rows and not whole_batch:
        args, kwargs = call.notes.input.as_arrived()
        count = udf.count_rows(*args, **kwargs)
        return f"this call is a batch of {count:,} rows, which only %skip batch discards"
    if udf.accumulates and (obstacle := call.notes.input.obstacle):
        return f"the previous total is lost: {obstacle}"
    return None


def _is_unwinding() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, Abandoned):
        error = error.__context__
    return error is not None
