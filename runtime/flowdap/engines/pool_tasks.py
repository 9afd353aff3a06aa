"""What the process pools do for the report of a death and for timing: keep and mark each task, and
own up to kills."""

import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from flowdap import hooks, udfs

_POOL = udfs.Label(
    f"{__name__}:find_in_pool_task",
    remark="multiprocessing.Pool does not notice a death: it waits for this result for ever.",
)
_EXECUTOR = udfs.Label(f"{__name__}:find_in_executor_task")

# A task's function comes early in its pickle, and a UDF is unpickled by this module.
_MARK, _MARK_WITHIN = udfs.__name__.encode(), 1024


def hook_pool(module: Any) -> None:
    hooks.around(module, "worker", partial(_work, _POOL, "_reader", "recv_bytes"))


def hook_executor(module: Any) -> None:
    hooks.around(module, "_process_worker", partial(_work, _EXECUTOR, None, "_recv_bytes"))


def hook_popen(module: Any) -> None:
    """Every start method ends its processes through this class."""
    hooks.around(module.Popen, "_send_signal", _send_signal)


def _send_signal(send: Callable[..., None], popen: Any, number: int) -> None:
    with suppress(OSError, ValueError, ImportError):  # a finalizer may run too late to import
        from multiprocessing.connection import wait

        if popen.returncode is None and not wait([popen.sentinel], 0):  # the dead are signalled too
            udfs.dismiss(popen.pid)
    send(popen, number)


def _work(
    label: udfs.Label,
    part: str | None,
    method: str,
    work: Callable[..., None],
    /,
    *args: Any,
    **kwargs: Any,
) -> None:
    def keep(payload: bytes) -> None:
        if payload.find(_MARK, 0, _MARK_WITHIN) >= 0:
            marks.begin()
            udfs.keep_batch(label, payload)

    tasks, results, *_ = *args, None, None
    marks = udfs.task_marks()
    source = getattr(tasks, part, None) if part else tasks
    if hasattr(source, method):  # a pool of threads pickles nothing
        mark_tasks(source, method, results, keep, marks.end)
    work(*args, **kwargs)


def mark_tasks(
    source: object,
    method: str,
    results: Any,
    begin: Callable[[bytes], object],
    end: Callable[[], None],
) -> None:
    """A task begins as the method returns its pickle, and ends with its result pickled."""

    def receiving(receive: Callable[[], bytes]) -> bytes:
        begin(payload := receive())
        return payload

    def sending(send: Callable[..., None], *args: Any) -> None:
        end()  # once the result is sent, the pool may kill the worker
        send(*args)

    hooks.around(source, method, receiving)
    if hasattr(getattr(results, "_writer", None), "send_bytes"):
        hooks.around(results._writer, "send_bytes", sending)


def find_in_pool_task(payload: bytes, udf: str, index: int) -> udfs.Found | None:
    _, _, function, args, kwargs = _Unpickler(io.BytesIO(payload)).load()
    if not isinstance(function, udfs.Travelling):
        is_starred = function.__name__ == "starmapstar"
        ((function, chunk),) = args
        args, index = tuple(chunk[index]) if is_starred else (chunk[index],), 0
    return None if index else udfs.Found(function.__wrapped__, args, kwargs)


def find_in_executor_task(payload: bytes, udf: str, index: int) -> udfs.Found | None:
    task = _Unpickler(io.BytesIO(payload)).load()
    function, args = task.fn, task.args
    if not isinstance(function, udfs.Travelling):  # a chunk of `map`
        (function,), args, index = function.args, args[0][index], 0
    return None if index else udfs.Found(function.__wrapped__, args, task.kwargs)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return udfs.Travelling if found is udfs.gated else found
