"""The loop of a `map`. It leaves skipped rows out, and wins back what the gate costs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import is_not
from typing import Any

from flowdap import cpython, udfs
from flowdap.callables import Function, cells_of
from flowdap.engines.ray import apis, cluster
from flowdap.engines.ray.internals import FITTING

UDF_PLANNER = "ray.data._internal.planner.plan_udf_map_op"

_RowLoop = Callable[..., Iterable[object]]


def install() -> None:
    FITTING.around(UDF_PLANNER, "_generate_transform_fn_for_map_rows", _make_row_loop, takes="fn")


def _make_row_loop(original: Callable[..., _RowLoop], fn: Any) -> _RowLoop:
    loop = original(fn)
    if not cluster.has_agents:
        return loop
    with FITTING.probing():
        planner = sys.modules[UDF_PLANNER]
        if not planner._is_async_udf(fn):
            call, fail = _unwrapped(fn, planner._try_wrap_udf_exception)
            return partial(_map_rows, call, fail, planner._validate_row_output)
    return partial(_without_skipped, loop)


def _unwrapped(wrapper: Any, fail: Function) -> tuple[Function, Function | None]:
    """Ray's wrapper of a function only passes arguments on, and gives exceptions to `fail`."""
    enclosed = {name: cell.cell_contents for name, cell in cells_of(wrapper).items()}
    function = enclosed.pop("udf", None)
    if isinstance(function, udfs.Travelling) and enclosed == {"fn_args": (), "fn_kwargs": {}}:
        return function, fail
    return wrapper, None


def _without_skipped(loop: _RowLoop, *args: object) -> Iterable[object]:
    return filter(partial(is_not, apis.NO_ROW), loop(*args))


def _map_rows(
    call: Function,
    fail: Function | None,
    validate: Function,
    rows: Iterable[object],
    _context: object,
) -> Iterator[object]:
    """Ray's own asks of each result whether it is a `Mapping`, which is slow."""
    no_row = apis.NO_ROW
    try:
        for row in rows:
            try:
                result = call(row)
            except Exception as error:
                if fail:
                    fail(error)  # Ray drops the first frame of its traceback, which is this one
                raise
            if type(result) is not dict:
                validate(result)
            if result is not no_row:
                yield result
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise
