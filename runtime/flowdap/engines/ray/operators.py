"""Finds the user's UDF in one of Ray Data's logical operators, and makes a copy that is gated."""

import copy
from types import CellType, FunctionType
from typing import Any, NamedTuple

from flowdap.callables import Function, cells_of
from flowdap.engines.ray import apis, standins
from flowdap.engines.ray.internals import is_users
from flowdap.udfs import Udf

_BY_OPERATOR = {
    "MapRows": apis.MAP,
    "Filter": apis.FILTER,
    "FlatMap": apis.FLAT_MAP,
    "MapBatches": apis.MAP_BATCHES,
}
# These methods give `map_batches` a wrapper of their own, whose closure has the UDF.
_BY_WRAPPER = {"GroupedData.map_groups": apis.MAP_GROUPS, "Dataset.add_column": apis.ADD_COLUMN}
_ENCLOSED = "fn"


class Use(NamedTuple):
    function: Function
    udf: Udf
    wrapper: Any
    """Ray's function that calls it, if there is one."""

    @property
    def column(self) -> object:
        """The name that `add_column` gives to its result."""
        is_added = self.udf.kind == apis.ADD_COLUMN.kind
        return cells_of(self.wrapper)["col"].cell_contents if is_added else None


def find_use(operator: Any) -> Use | None:
    api, wrapper = _BY_OPERATOR.get(type(operator).__name__), None
    if api is None or (function := operator.fn) is None:
        return None
    outer = vars(function).get("__init__") if isinstance(function, type) else function
    if type(outer) is FunctionType and not is_users(outer):
        method = outer.__code__.co_qualname.partition(".<locals>")[0]
        if method in _BY_WRAPPER:
            api, wrapper = _BY_WRAPPER[method], outer
            function = cells_of(outer)[_ENCLOSED].cell_contents
    if not is_users(standins.code_of(function)):
        return None
    return Use(function, standins.declare(function, api), wrapper)


def gated_copy(operator: Any, use: Use) -> Any:
    usage = standins.Usage(use.udf, tuple(operator.fn_args or ()), operator.fn_kwargs or {})
    function, args = standins.stand_in(use.function, usage)
    if use.wrapper:
        function = _enclosing(use.wrapper, function)
        if isinstance(kind := operator.fn, type):
            members = standins.names_of(kind) | {"__init__": function}
            function = type(kind.__name__, (kind,), members)
    twin = copy.copy(operator)
    vars(twin).update(fn=function, fn_args=args, fn_kwargs=None)
    return twin


def _enclosing(wrapper: FunctionType, function: Function) -> Function:
    cells = cells_of(wrapper) | {_ENCLOSED: CellType(function)}
    closure = tuple(cells.values())
    return FunctionType(wrapper.__code__, wrapper.__globals__, wrapper.__name__, None, closure)
