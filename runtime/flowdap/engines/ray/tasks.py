"""In a worker: which of Ray's tasks a row belongs to."""

from collections.abc import Callable, Mapping
from threading import get_ident
from typing import Any

from flowdap import udfs
from flowdap.callables import Function
from flowdap.engines.ray.endings import Dismissal
from flowdap.engines.ray.internals import FITTING

_Location = dict[str, object]

_running: dict[object, tuple[int, _Location]] = {}
"""By task: the thread that Ray began it on, and what is known of it."""
_has_udfs = False


def install() -> None:
    worker, takes = "ray._private.worker", "self task_id attempt_number"
    FITTING.around(worker, "Worker.record_task_log_start", _begin, takes=takes)
    FITTING.around(worker, "Worker.record_task_log_end", _end, takes=takes)
    FITTING.around(
        "ray.data._internal.execution.operators.map_transformer",
        "MapTransformer.apply_transform",
        _transform,
        takes="self input_blocks ctx",
    )


def declare(function: Function, **traits: Any) -> udfs.Udf:
    """Any UDF may roam: even a function can be fused into an actor, and run on its threads."""
    return udfs.declare(function, locate=locate, roams=True, signals=(Dismissal,), **traits)


def locate() -> Mapping[str, object]:
    global _has_udfs
    _has_udfs = True  # each gate asks as it is made
    return _current()


def _current() -> _Location:
    """An actor may hand a row to another thread. If it has several tasks, nothing says whose."""
    running, thread = list(_running.values()), get_ident()
    candidates = [each for each in running if each[0] == thread] or running
    return candidates[0][1] if len(candidates) == 1 else {}


def _begin(original: Callable[..., None], worker: Any, task_id: Any, attempt_number: int) -> None:
    _running[task_id] = get_ident(), {"task": task_id.hex(), "attempt": attempt_number}
    _leave_word()
    udfs.task_marks().begin()
    original(worker, task_id, attempt_number)


def _end(original: Callable[..., None], worker: Any, task_id: Any, attempt_number: int) -> None:
    _running.pop(task_id, None)
    udfs.task_marks().end()
    original(worker, task_id, attempt_number)


def _transform(
    original: Callable[..., object], self: Any, blocks: Any, ctx: Any, *args: Any, **kwargs: Any
) -> object:
    with FITTING.probing():
        _current()["partition"] = ctx.task_idx
        _leave_word()
    return original(self, blocks, ctx, *args, **kwargs)


def _leave_word() -> None:
    """For the report of a death."""
    if _has_udfs:
        location = _current() if len(_running) == 1 else {}
        udfs.keep_batch(udfs.Label(location=list(location.items())))
