"""Which task each thread is running. Every scheduler runs them through `Task.__call__`."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from flowdap import udfs
from flowdap.engines.fitting import Fitting


class _Current(threading.local):
    task: Any = None
    """The outermost one: a task's arguments may be tasks too."""

    def __init__(self) -> None:
        self.undo: list[Callable[[], None]] = []
        """Called when the task ends."""


current = _Current()


def hook(fitting: Fitting) -> None:
    fitting.around("dask._task_spec", "Task.__call__", _run, takes="self values")


def locate() -> Mapping[str, object]:
    key = getattr(current.task, "key", None)
    if key is None:
        return {}
    if _is_of_partition(key):
        return {"partition": key[1], "task": _as_text(key[0])}
    return {"task": _as_text(key)}


def _name(key: Any) -> str:
    if _is_of_partition(key):
        return f"partition {key[1]}, task {_as_text(key[0])}"
    return "" if key is None else f"task {_as_text(key)}"


def _is_of_partition(key: object) -> bool:
    return type(key) is tuple and len(key) == 2 and type(key[1]) is int


def _as_text(key: object) -> str:
    """A key may be named after a file, whose name need not be Unicode."""
    return key if type(key) is str and key.isprintable() else repr(key)


def _run(original: Callable[..., object], task: Any, /, *args: Any, **kwargs: Any) -> object:
    if is_outermost := current.task is None:
        current.task, marks = task, udfs.task_marks()
        has_begun = marks.begin(partial(_name, task.key))
    try:
        return original(task, *args, **kwargs)
    finally:
        if is_outermost:
            current.task = None
            if has_begun:
                marks.end()
            while current.undo:
                current.undo.pop()()
