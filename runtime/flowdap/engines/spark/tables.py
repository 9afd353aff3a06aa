"""UDTFs. Spark insists on a class, so a worker gets one that holds an instance of the user's."""

import inspect
import sys
from types import FunctionType, MethodType
from typing import Any

from flowdap import cpython, udfs
from flowdap.callables import Function
from flowdap.contracts import Contract
from flowdap.engines.spark import batches, standins


class _TableStandIn(standins.StandIn):
    def __reduce__(self) -> tuple[Any, ...]:
        return arrive, (self.__wrapped__, self._udf)


def stand_in(
    handler: Any, name: str, contract: Contract | None, *, takes_batches: bool
) -> standins.StandIn:
    enough = getattr(sys.modules["pyspark.sql.udtf"], "SkipRestOfInputTableException", None)
    udf = standins.declare(
        handler.eval,
        name,
        kind="udtf",
        iterates=True,
        skip=udfs.nothing,
        count_rows=batches.rows_of_columns if takes_batches else None,
        count_output=len if takes_batches else None,
        contract=contract,
        signals=(enough,) if enough else (),
    )
    return _TableStandIn(handler, udf)


def arrive(handler: type, udf: udfs.Udf) -> type:
    namespace = {
        "_handler": handler,
        "_udf": udf,
        "__signature__": standins.positional_signature(handler),
        "__module__": handler.__module__,
    }
    if hasattr(handler, "analyze"):
        namespace["analyze"] = inspect.getattr_static(handler, "analyze")
    return type(handler.__name__, (_Holder,), namespace)


class _Holder:
    _handler: Any
    _udf: udfs.Udf

    def __init__(self, *args: object) -> None:
        create, udf = self._handler, self._udf
        if isinstance(create.__init__, FunctionType):
            name = f"{udf.name}.__init__"
            create = udfs.gated(create, udfs.Udf(name, name, locate=udf.locate, skip=None))
        try:
            self._instance = create(*args)
        except BaseException as error:
            cpython.hide_current_frame(error)
            raise
        ending = udf._replace(name=f"{udf.name}.terminate", skip=None, count_rows=None)
        for name, own in ("eval", udf), ("terminate", ending):
            if isinstance(method := getattr(self._instance, name, None), MethodType):
                setattr(self, name, _gate(method, own))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._instance, name)


def _gate(method: Function, udf: udfs.Udf) -> Function:
    if not standins.is_generator(method):  # it may return None, or something that Spark refuses
        count = _rows_of_tables if udf.count_output else _rows_of_list
        udf = udf._replace(iterates=False, contract=None, count_output=count)
    if (gate := udfs.gated(method, udf)) is not method:
        vars(gate)["__signature__"] = inspect.signature(method)
    return gate


def _rows_of_list(result: Any) -> int:
    return len(result) if type(result) in (list, tuple) else 0


def _rows_of_tables(result: Any) -> int:
    return sum(map(len, result)) if type(result) in (list, tuple) else 0
