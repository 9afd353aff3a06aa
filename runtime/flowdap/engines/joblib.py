"""joblib's `Parallel`, on its own four backends."""

import faulthandler
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FrameType, ModuleType
from typing import Any

from flowdap import cpython, hooks, origins, udfs
from flowdap.callables import Function, Wrappers, dissect
from flowdap.engines import pool_tasks
from flowdap.engines.fitting import Fitting

_LOKY = "joblib.externals.loky"
# Whether it runs tasks in processes. The workers of any other backend may have no agent.
_BACKENDS = {
    "LokyBackend": True,
    "MultiprocessingBackend": True,
    "ThreadingBackend": False,
    "SequentialBackend": False,
}


def install(module: ModuleType) -> None:
    fitting = Fitting("joblib", "joblib", "joblib 1.6")
    fitting.around(
        "joblib.parallel", "Parallel.__call__", _Runs(fitting).call, takes="self iterable"
    )
    fitting.around(f"{_LOKY}.backend.queues", "dumps", _ship, takes="obj")
    fitting.around(f"{_LOKY}.process_executor", "kill_process_tree", _kill, takes="process")
    fitting.around(
        f"{_LOKY}.process_executor", "_process_worker", _work, takes="call_queue result_queue"
    )
    hooks.when_imported(f"{_LOKY}.process_executor", partial(_watch_faulthandler, fitting))


class _Travelling(udfs.Travelling):
    has_lokys_faulthandler = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.__wrapped__, self._udf)


def _arrive(function: Function, udf: udfs.Udf) -> Function:
    if _Travelling.has_lokys_faulthandler:  # the agent's takes its place, and reports the row too
        _Travelling.has_lokys_faulthandler = False
        faulthandler.disable()
    return udfs.gated(function, udf)


def _watch_faulthandler(fitting: Fitting, executor: ModuleType) -> None:
    def enable(original: Callable[[], None]) -> None:
        was_enabled = faulthandler.is_enabled()
        original()
        _Travelling.has_lokys_faulthandler = not was_enabled and faulthandler.is_enabled()

    if hasattr(executor, name := "_enable_faulthandler_if_needed"):  # older ones enable none
        fitting.around(executor.__name__, name, enable)


class _Runs:
    def __init__(self, fitting: Fitting) -> None:
        self._fitting = fitting
        self._wrappers = Wrappers()
        self._has_told = False

    def call(self, original: Callable[..., object], parallel: Any, iterable: Any) -> object:
        with self._fitting.probing():
            if _is_users_call(cpython.get_frame()) and isinstance(iterable, Iterable):
                form = _SizedTasks if hasattr(iterable, "__len__") else _Tasks
                iterable = form(iterable, partial(self._substitute, parallel))
        return original(parallel, iterable)

    def _substitute(self, parallel: Any, task: Any) -> object:
        if type(task) is tuple and len(task) == 3:  # anything else is joblib's to refuse
            function, args, kwargs = task
            with self._fitting.probing():
                # Only now: a backend that gets one worker gives way to the sequential one.
                in_processes = _BACKENDS.get(type(parallel._backend).__name__)
                if in_processes is not None and type(args) is tuple:
                    how = len(args) == 1 and not kwargs, in_processes
                    wrapper = self._wrappers.get(function, how, partial(_declare, function, *how))
                    if wrapper is not function:
                        self._lift_timeout(parallel)
                        task = wrapper, args, kwargs
        return task

    def _lift_timeout(self, parallel: Any) -> None:
        assert udfs.debugger is not None
        if parallel.timeout is not None:
            parallel.timeout = None
            if not self._has_told:
                self._has_told = True
                udfs.debugger.notify(
                    "So that a pause is harmless, flowdap turned off the timeout of Parallel."
                )


class _Tasks:
    """The user's tasks, drawn no sooner than joblib draws them."""

    def __init__(self, tasks: Any, substitute: Callable[[object], object]) -> None:
        self._tasks, self._substitute = tasks, substitute

    def __iter__(self) -> Iterator[object]:
        return map(self._substitute, self._tasks)


class _SizedTasks(_Tasks):
    def __len__(self) -> int:
        return len(self._tasks)


def _is_users_call(hook: FrameType) -> bool:
    assert udfs.debugger is not None
    files = (frame.f_code.co_filename for frame in cpython.stack(hook))
    caller = next((each for each in files if not origins.is_ours(each)), "<none>")
    return origins.is_users(caller) and not udfs.debugger.is_in_udf(hook)


def _declare(function: Function, is_unary: bool, in_processes: bool) -> Function:
    assert udfs.debugger is not None
    udfs.debugger.settle()
    if not origins.is_users_function(function):
        return function
    udf = udfs.declare(
        function,
        arguments=udfs.ROW_ALONE if is_unary else None,
        is_copied_per_task=in_processes and dissect(function).is_bound,
        shares_arguments=not in_processes,
    )
    return _Travelling(function, udf) if in_processes else udfs.gated(function, udf)


def _ship(dumps: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
    with udfs.shipping():
        return dumps(*args, **kwargs)


def _work(work: Callable[..., None], calls: Any, results: Any, /, *args: Any) -> None:
    marks = udfs.task_marks()
    pool_tasks.mark_tasks(calls, "_recv_bytes", results, lambda _: marks.begin(), marks.end)
    work(calls, results, *args)


def _kill(kill: Callable[..., None], process: Any, /, *args: Any, **kwargs: Any) -> None:
    from multiprocessing.connection import wait  # loky has imported it

    if not wait([process.sentinel], 0):  # it also kills those that have died
        udfs.dismiss(process.pid)
    kill(process, *args, **kwargs)
