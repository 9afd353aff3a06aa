"""The loop of a `map`. It leaves skipped rows out, and wins back half of what the gate costs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import is_not
from typing import Any

from flowdap import cpython
from flowdap.callables import Function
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
            return partial(_map_rows, fn, planner._validate_row_output)
    return partial(_without_skipped, loop)


def _without_skipped(loop: _RowLoop, *args: object) -> Iterable[object]:
    return filter(partial(is_not, apis.NO_ROW), loop(*args))


def _map_rows(
    function: Function, validate: Function, rows: Iterable[object], _context: object
) -> Iterator[object]:
    """Ray's own asks of each result whether it is a `Mapping`, which is slow."""
    try:
        for row in rows:
            if type(result := function(row)) is not dict:
                validate(result)
            if result is not apis.NO_ROW:
                yield result
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise
