"""Spark Connect, whose server the job may or may not have started itself."""

import copy
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from flowdap import abroad, udfs
from flowdap.callables import Function
from flowdap.engines.spark import columns, connect_plans, internals, patience
from flowdap.engines.spark.eval_types import stand_in_for
from flowdap.engines.spark.internals import FITTING, probing
from flowdap.engines.spark.sql import declare_batch_function
from flowdap.engines.spark.standins import StandIn

_PACKAGE = "pyspark.sql.connect"
_STAND_IN = "_flowdap_stand_in"


def install() -> None:
    def around(module: str, path: str, replacement: Function, takes: str) -> None:
        FITTING.around(f"{_PACKAGE}.{module}", path, replacement, takes=takes)

    function = partial(_name_function, "_output_type")
    table = partial(_name_function, "_return_type")
    naming = "self function_name function"
    around("expressions", "CommonInlineUserDefinedFunction.__init__", function, naming)
    around("plan", "CommonInlineUserDefinedTableFunction.__init__", table, naming)
    around("expressions", "PythonUDF.to_plan", _to_plan, "self session")
    around("plan", "PythonUDTF.to_plan", _to_plan, "self session")
    around("streaming.readwriter", "DataStreamWriter.foreachBatch", _for_each_batch, "self func")
    for execute in "_execute", "_execute_and_fetch_as_iterator":
        around("client.core", f"SparkConnectClient.{execute}", _execute, "self req")


def _name_function(
    type_field: str,
    original: Callable[..., None],
    self: Any,
    /,
    function_name: str,
    function: Any,
    *args: Any,
    **kwargs: Any,
) -> None:
    """Only the call knows the name, and only later is there a session to ask."""
    with probing():
        # Connect pickles a function anew for every request.
        vars(function)[_STAND_IN] = _Pending(function_name, type_field)
    original(self, function_name, function, *args, **kwargs)


class _Pending:
    def __init__(self, name: str, type_field: str) -> None:
        self._name, self._type_field = name, type_field
        self._stand_in: StandIn | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pending, (self._name, self._type_field)  # Connect's DataFrames can be pickled

    def resolve(self, function: Any, client: Any) -> StandIn | None:
        if self._stand_in is None:
            declared = getattr(function, self._type_field)
            if (text := getattr(declared, "data_type_string", None)) is not None:
                declared = client._analyze(method="ddl_parse", ddl_string=text).parsed
            settings = patience.reader_of(_conf_of(client))
            self._stand_in = stand_in_for(
                function._func, self._name, function._eval_type, declared, settings
            )
        return self._stand_in


def _to_plan(original: Callable[..., Any], self: Any, session: Any) -> object:
    twin = stand_in = None
    with probing():
        if _STAND_IN in vars(self) and _is_debugged(session):
            stand_in = vars(self)[_STAND_IN].resolve(self, session)
            twin = copy.copy(self)
            twin._func = stand_in or self._func
    if twin is None:
        return original(self, session)
    with udfs.shipping():
        message = original(twin, session)
    if stand_in:
        with probing():
            connect_plans.note_name(message.command, stand_in.name)
    return message


def _for_each_batch(original: Callable[..., object], self: Any, func: Function) -> object:
    stand_in = None
    with probing():
        if callable(func) and _is_debugged(self._session.client):
            stand_in = StandIn(func, declare_batch_function(func))
    if stand_in is None:
        return original(self, func)
    with udfs.shipping():
        return original(self, stand_in)


def _execute(
    original: Callable[..., object], self: Any, req: Any, *args: Any, **kwargs: Any
) -> object:
    with probing():
        if steps := connect_plans.read(req.plan):
            patience.ease_session(_conf_of(self))
            udfs.report_plan(steps)
        if sum(step.is_udf for step in steps) > 1:
            columns.begin_query(partial(_read_columns, req.plan))
        else:
            columns.end_query()
    return original(self, req, *args, **kwargs)


def _read_columns(plan: Any) -> columns.Links:
    from flowdap.engines.spark import connect_columns  # only a recorded driver needs it

    return connect_columns.read(plan)


def _is_debugged(client: Any) -> bool:
    contexts = getattr(sys.modules["pyspark"], "SparkContext", None)  # the thin client has none
    context = contexts and contexts._active_spark_context
    if context and client.host == "localhost" and "SPARK_LOCAL_REMOTE" in os.environ:
        return internals.is_debugged(context)
    return abroad.reach(f"the Spark Connect server at {client.host}")


def _conf_of(client: Any) -> Any:
    return import_module(f"{_PACKAGE}.conf").RuntimeConf(client)
