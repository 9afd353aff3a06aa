"""The standard library's pools: `multiprocessing.Pool` and the two executors."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from types import FrameType
from typing import Any

from flowdap import cpython, hooks, origins, udfs
from flowdap.callables import Function, Wrappers, dissect
from flowdap.engines import pool_tasks

# By method: the name by which it also takes the task's function, and whether each call will get
# exactly one argument, given the method's other arguments.
_Method = tuple[str | None, Callable[..., bool]]
_POOL_METHODS: dict[str, _Method] = {
    **dict.fromkeys(
        ("map", "map_async", "imap", "imap_unordered"), ("func", lambda *_, **__: True)
    ),
    **dict.fromkeys(
        ("apply", "apply_async", "starmap", "starmap_async"), ("func", lambda *_, **__: False)
    ),
}
_EXECUTOR_METHODS: dict[str, _Method] = {
    "submit": (None, lambda *args, **kwargs: len(args) == 1 and not kwargs),
    "map": ("fn", lambda *iterables, **_: len(iterables) == 1),
}

_wrappers = Wrappers()


def hook_pool(module: Any) -> None:
    _hook(module.Pool, _POOL_METHODS, threaded=module.ThreadPool)
    module.map = _map  # which only its `mapstar` calls, on a task's chunk
    pool_tasks.hook_pool(module)


def hook_process_executor(module: Any) -> None:
    _hook(module.ProcessPoolExecutor, _EXECUTOR_METHODS, threaded=())
    pool_tasks.hook_executor(module)


def hook_thread_executor(module: Any) -> None:
    _hook(module.ThreadPoolExecutor, _EXECUTOR_METHODS, threaded=object)


def _map(function: Function, *rows: Iterable[object]) -> Iterable[object]:
    if not udfs.can_sweep(function):
        return map(function, *rows)
    # Lazily, so that a traceback points where it would have.
    return chain.from_iterable(map(_sweep, [function], rows))


def _sweep(gate: Function, rows: Iterable[object]) -> list[object]:
    results: list[object] = []
    try:
        udfs.sweep(gate, results.append, rows)
    except StopIteration:  # as `map` takes it
        pass
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise
    return results


def _hook(kind: type, methods: dict[str, _Method], threaded: type | tuple[()]) -> None:
    for name, method in methods.items():
        hooks.around(kind, name, partial(_submit, method, threaded))


def _submit(
    method: _Method,
    threaded: type | tuple[()],
    original: Callable[..., Any],
    pool: object,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if _is_users_call(cpython.get_frame(2)):
        keyword, is_unary = method
        how = is_unary(*args[1:], **kwargs), not isinstance(pool, threaded)
        if args:
            args = _wrap(args[0], *how), *args[1:]
        elif keyword and keyword in kwargs:
            kwargs[keyword] = _wrap(kwargs[keyword], *how)
    return original(pool, *args, **kwargs)


def _is_users_call(caller: FrameType) -> bool:
    assert udfs.debugger is not None
    if caller.f_code.co_qualname == "BaseEventLoop.run_in_executor" and caller.f_back:
        caller = caller.f_back
    return origins.is_users(caller.f_code.co_filename) and not udfs.debugger.is_in_udf(caller)


def _wrap(function: Function, unary: bool, in_processes: bool) -> Function:
    assert udfs.debugger is not None
    with udfs.debugger.unobserved():
        udfs.debugger.settle()
        make = partial(_declare, function, unary, in_processes)
        return _wrappers.get(function, (unary, in_processes), make)


def _declare(function: Function, unary: bool, in_processes: bool) -> Function:
    if not origins.is_users_function(function):
        return function
    anatomy = dissect(function)
    # A partial's arguments are pickled together with the rows, and may be among them.
    udf = udfs.declare(
        function,
        arguments=udfs.ROW_ALONE if unary else None,
        sweeps=unary and in_processes,
        private_rows=in_processes and not anatomy.is_bound,
        is_copied_per_task=in_processes and anatomy.is_bound,
        shares_arguments=not in_processes,
    )
    return udfs.Travelling(function, udf) if in_processes else udfs.gated(function, udf)
