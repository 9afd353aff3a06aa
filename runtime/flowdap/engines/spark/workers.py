"""Hooks and look-ups that serve in Spark's daemon and in its workers."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

from flowdap import abroad, cpython, hooks, udfs
from flowdap.callables import Function
from flowdap.engines.spark import loops
from flowdap.engines.spark.internals import FITTING

UNCHECKED = "__flowdap_unchecked__"
"""On a gate: makes its like, without the contract."""

has_row_threads = False
"""This task calls row UDFs on threads. The driver only knows the setting as it was at first."""
has_scalar_columns = False
"""This task's input is known to have only these types:"""
_SCALAR_TYPES = {"boolean", "byte", "short", "integer", "long", "float", "double", "string"}


def install() -> None:
    if is_daemon := "pyspark.daemon" in sys.orig_argv:
        _hook_daemon()
    FITTING.around("pyspark.worker", "chain", _chain, takes="f g")
    for reader in "read_command", "read_udtf":
        FITTING.around("pyspark.worker", reader, _read)
    FITTING.around("pyspark.worker", "read_udfs", _read_udfs)
    FITTING.around("pyspark.worker", "report_times", _report_times)
    with FITTING.probing():
        if locate():  # flowdap has come with a UDF, too late for `_read`
            udfs.task_marks().begin()
        elif is_daemon:
            # Workers collect garbage after every task, and would go through flowdap each time.
            os.register_at_fork(before=cpython.freeze_heap)


def locate() -> Mapping[str, object]:
    task = sys.modules["pyspark"].TaskContext.get()
    if task is None:
        return {}
    return {
        "stage": task.stageId(),
        "partition": task.partitionId(),
        "task": task.taskAttemptId(),
        "attempt": task.attemptNumber(),
    }


def _hook_daemon() -> None:
    """Spark's daemon kills the workers of cancelled tasks, and all of them as it stops."""
    daemon = os.getpid()

    def kill(send: Callable[[int, int], None], pid: int, number: int) -> None:
        if os.getpid() == daemon:
            with suppress(OSError):
                send(pid, 0)  # it also kills those that have died
                udfs.dismiss(pid)
        send(pid, number)

    hooks.around_system_call("kill", kill)


def _read(read: Callable[..., object], /, *args: object, **kwargs: object) -> Any:
    """The imports that its UDFs need are no part of a task's time."""
    found = read(*args, **kwargs)
    udfs.task_marks().begin()
    return found


def _read_udfs(read: Callable[..., Any], /, *args: object, **kwargs: object) -> object:
    global has_row_threads, has_scalar_columns
    has_row_threads = any(getattr(each, "arrow_concurrency_level", 0) > 0 for each in args)
    has_scalar_columns = any(map(_promises_scalars, args))
    loop, *rest = _read(read, *args, **kwargs)
    return loops.quicken(loop, serializer=rest[-1]), *rest


def _promises_scalars(settings: Any) -> bool:
    try:
        return {field.dataType.typeName() for field in settings.input_type} <= _SCALAR_TYPES
    except Exception:  # only Arrow's tasks have a schema, in one of their arguments
        return False


def _report_times(report: Callable[..., None], /, *args: object, **kwargs: object) -> None:
    udfs.task_marks().end()
    if abroad.passport:  # it may exit now, and leaves no black box to take its counts from
        udfs.flush()
    report(*args, **kwargs)


def _chain(chain: Callable[..., Function], inner: Function, outer: Function) -> Function:
    """In `outer(inner(column))` Spark hands the value on as it is, whatever type was declared."""
    inner = _unchecked(inner)
    chained = chain(inner, outer)
    vars(chained)[UNCHECKED] = lambda: chain(inner, _unchecked(outer))
    return chained


def _unchecked(function: Function) -> Function:
    remake = vars(function).get(UNCHECKED) if type(function) is FunctionType else None
    return remake() if remake else function
