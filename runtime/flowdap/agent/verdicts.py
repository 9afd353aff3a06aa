"""Ending a call early: when that would be wrong, and how the call is made to unwind."""

import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType

from flowdap import cpython
from flowdap.agent.calls import Call, noted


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
    from flowdap.probes.cleanup import delicate_lines  # most workers never stop

    if _is_unwinding():
        return
    for depth, frame in enumerate(stack):
        if is_pending(frame):
            raise Abandoned
        delicate = delicate_lines(original(frame.f_code))
        unguarded = delicate.unguarded | delicate.acquiring if mid_line else delicate.unguarded
        if frame.f_lineno in delicate.cleaning or (not depth and frame.f_lineno in unguarded):
            return


def why_not_retry(call: Call, held_at: FrameType | None, *, anyway: bool = False) -> str | None:
    """Also notes which arguments the retry is to leave as they are."""
    if call.has_yielded:
        return "it has emitted rows already, which would be emitted twice"
    if obstacle := _obstacle(call, held_at, len(call.notes.input.roots), anyway):
        return f"{obstacle}. %retry anyway runs it on the input as it now is"
    return None


def why_not_skip(
    call: Call, held_at: FrameType | None = None, *, whole_batch: bool, anyway: bool = False
) -> str | None:
    udf = call.route.udf
    if udf.draws:
        return "it takes a whole stream of rows, and ending it would lose the rest"
    if udf.skip is None:
        return f"the engine needs a result from {udf.name} for every row, as it does of a key"
    if call.has_yielded:
        return "it has emitted rows already"
    if udf.count_rows and not whole_batch:
        args, kwargs = call.notes.input.as_arrived()
        count = udf.count_rows(*args, **kwargs)
        return f"this call is a batch of {count:,} rows, which only %skip batch discards"
    if udf.accumulates and (obstacle := _obstacle(call, held_at, 1, anyway)):
        return f"the previous total is lost: {obstacle}. %skip anyway keeps the total as it now is"
    return None


def _obstacle(call: Call, held_at: FrameType | None, count: int, anyway: bool) -> str | None:
    """To restoring the first `count` arguments."""
    notes = call.notes
    roots = notes.input.roots[:count]
    notes.spared = range(count) if anyway else ()
    if anyway or not (call.route.udf.shares_arguments or notes.input.obstacle_in(roots)):
        return None
    untouched = _untouched(call, held_at, roots)
    if call.route.udf.shares_arguments:  # what has changed in them is another thread's work
        notes.spared = untouched
    return notes.input.obstacle_in([r for index, r in enumerate(roots) if index not in untouched])


def _untouched(call: Call, held_at: FrameType | None, roots: list[object]) -> set[int]:
    """The positions of those that the call cannot have changed."""
    from flowdap.snapshots.untouched import History, Standing  # most workers never stop

    anatomy = call.route.anatomy
    standing: Standing
    if call.error is not None:
        if not (entry := call.error.__traceback__ and call.error.__traceback__.tb_next):
            return set()
        frame, offset, standing = entry.tb_frame, entry.tb_lasti, "failed"
    elif callee := next((f for f in cpython.stack(held_at) if f.f_back is call.frame), None):
        frame, offset = callee, callee.f_lasti
        standing = "stopped" if callee is held_at else "calling"
    else:
        return set()
    code = frame.f_code
    if anatomy.decorated or not anatomy.is_entry(code):
        return set()
    history = History(code, offset, standing)
    given = call.by_name((call.args, call.kwargs)).items()
    return {
        index
        for index, (root, (name, value)) in enumerate(zip(roots, given, strict=False))
        if root is value and history.spares(name, value)
    }


def _is_unwinding() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, Abandoned):
        error = error.__context__
    return error is not None
