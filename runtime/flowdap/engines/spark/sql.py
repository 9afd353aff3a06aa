"""Where a classic session hands its DataFrame UDFs, UDTFs and `foreachBatch` functions over."""

import sys
from collections.abc import Callable
from typing import Any

from flowdap import udfs
from flowdap.callables import Function
from flowdap.engines.spark import jvm, patience
from flowdap.engines.spark.eval_types import stand_in_for
from flowdap.engines.spark.internals import FITTING, is_debugged, probing, say


def install() -> None:
    around = FITTING.around
    around("pyspark.sql.udf", "UserDefinedFunction._create_judf", _create, takes="self func")
    around("pyspark.sql.udtf", "UserDefinedTableFunction._create_judtf", _create, takes="self func")
    writer = "pyspark.sql.streaming.readwriter"
    around(writer, "DataStreamWriter.foreachBatch", _for_each_batch, takes="self func")


def declare_batch_function(function: Function) -> udfs.Udf:
    # To count a micro-batch would compute it again, and one of unknown size is not to be skipped.
    return udfs.declare(function, kind="foreachBatch", skip=None, roams=True)


def _create(
    original: Callable[..., Any], self: Any, func: Function, *args: Any, **kwargs: Any
) -> object:
    ships, stand_in = False, None
    with probing():
        session = sys.modules["pyspark.sql"].SparkSession._getActiveSessionOrCreate()
        if is_debugged(session.sparkContext):
            patience.ease_session(session.conf)
            settings = patience.reader_of(session.conf)
            stand_in = stand_in_for(func, self._name, self.evalType, self.returnType, settings)
            ships = True
            if stand_in and getattr(self, "transpiled", None):
                say(f"Spark may run {stand_in.name} as SQL, where nothing stops: transpilePyUDFs.")
    if not ships:
        return original(self, func, *args, **kwargs)
    with udfs.shipping():
        created = original(self, stand_in or func, *args, **kwargs)
    if stand_in:
        with probing():
            jvm.note_name(created.func(), stand_in.name)
    return created


def _for_each_batch(original: Callable[..., object], self: Any, func: Function) -> object:
    """The function runs in the driver, wherever the executors are."""
    with probing():
        if callable(func):
            func = udfs.gated(func, declare_batch_function(func))
    return original(self, func)
