"""`dask.delayed`, and the scheduler that runs graphs in a pool of processes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flowdap import udfs
from flowdap.engines.dask import stand_ins
from flowdap.engines.fitting import Fitting

_DASKS_OWN_KEYWORDS = frozenset({"dask_key_name", "pure"})


def hook(fitting: Fitting) -> None:
    takes = "func func_token args kwargs"
    fitting.around("dask.delayed", "call_function", partial(_delay, fitting), takes=takes)
    fitting.around("dask.multiprocessing", "get_async", _get, takes="submit num_workers dsk")


def _delay(
    fitting: Fitting,
    original: Callable[..., object],
    function: object,
    token: object,
    args: tuple[object, ...],
    kwargs: dict[str, object],
    **options: Any,
) -> object:
    assert udfs.debugger is not None
    with fitting.probing():
        is_unary = len(args) == 1 and kwargs.keys() <= _DASKS_OWN_KEYWORDS
        function = stand_ins.for_task(function, "delayed", is_unary=is_unary)
        if isinstance(function, stand_ins.StandIn):
            token = stand_ins.salted(token, udfs.debugger.count_edits())
    return original(function, token, args, kwargs, **options)


def _get(original: Callable[..., object], *args: Any, **kwargs: Any) -> object:
    if "dumps" in kwargs:
        kwargs["dumps"] = partial(_ship, kwargs["dumps"])
    return original(*args, **kwargs)


def _ship(dumps: Callable[[object], bytes], value: object) -> bytes:
    """Workers use it too: a class that comes back with a result replaces the driver's methods."""
    with udfs.shipping():
        return dumps(value)
