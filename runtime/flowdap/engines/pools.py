"""The standard library's pools: `multiprocessing.Pool` and the two executors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import FrameType
from typing import Any

from flowdap import cpython, hooks, origins, udfs
from flowdap.callables import Function, Wrappers, dissect
from flowdap.engines import pool_tasks

_UNARY_METHODS = ("map", "map_async", "imap", "imap_unordered")
_OTHER_METHODS = ("apply", "apply_async", "starmap", "starmap_async")

_wrappers = Wrappers()


def hook_pool(module: Any) -> None:
    def has_processes(pool: object) -> bool:
        return not isinstance(pool, module.ThreadPool)

    for method in (*_UNARY_METHODS, *_OTHER_METHODS):
        is_unary = _always if method in _UNARY_METHODS else _never
        submit = partial(_submit, "func", is_unary, has_processes)
        hooks.around(module.Pool, method, submit)
    pool_tasks.hook_pool(module)


def hook_process_executor(module: Any) -> None:
    _hook_executor(module.ProcessPoolExecutor, lambda _: True)
    pool_tasks.hook_executor(module)


def hook_thread_executor(module: Any) -> None:
    _hook_executor(module.ThreadPoolExecutor, lambda _: False)


def _hook_executor(executor: type, has_processes: Callable[[object], bool]) -> None:
    hooks.around(executor, "submit", partial(_submit, None, _passes_one, has_processes))
    hooks.around(executor, "map", partial(_submit, "fn", _maps_one, has_processes))


# Whether each call will get exactly one argument, given the method's other arguments.


def _always(args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
    return True


def _never(args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
    return False


def _maps_one(args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
    return len(args) == 1


def _passes_one(args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
    return len(args) == 1 and not kwargs


def _submit(
    keyword: str | None,
    is_unary: Callable[[Sequence[object], Mapping[str, object]], bool],
    has_processes: Callable[[object], bool],
    method: Callable[..., Any],
    pool: object,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """`keyword` is the name by which `method` also takes the task's function."""
    if _is_users_call(cpython.get_frame(2)):
        unary = is_unary(args[1:], kwargs)
        if args:
            args = _wrap(args[0], unary, has_processes(pool)), *args[1:]
        elif keyword and keyword in kwargs:
            kwargs[keyword] = _wrap(kwargs[keyword], unary, has_processes(pool))
    return method(pool, *args, **kwargs)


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
    anatomy = dissect(function)
    if anatomy.entry is None or not origins.is_users(anatomy.entry.__code__.co_filename):
        return function
    # A partial's arguments are pickled together with the rows, and may be among them.
    udf = udfs.declare(
        function,
        unary=unary,
        private_rows=in_processes and not anatomy.is_bound,
        is_copied_per_task=in_processes and anatomy.is_bound,
        shares_arguments=not in_processes,
    )
    return udfs.Travelling(function, udf) if in_processes else udfs.gated(function, udf)
