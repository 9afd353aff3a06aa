"""The calls that make a classic DataFrame's rows run. Its plan is reported just before."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flowdap.engines.spark import columns, patience, plans
from flowdap.engines.spark.internals import FITTING, module_of, probing

_RUN_OWN_PLAN = "collect toLocalIterator foreach foreachPartition"
_RUN_ANOTHER = "show count tail isEmpty checkpoint localCheckpoint"
_WRITES = {
    "DataFrameWriter": "save saveAsTable insertInto csv jdbc json orc parquet text",
    "DataFrameWriterV2": "append create createOrReplace overwrite overwritePartitions replace",
}


def install() -> None:
    frames = module_of("pyspark.sql.classic.dataframe", "pyspark.sql.dataframe")
    own, another = partial(_act, True), partial(_act, False)
    for name in _RUN_OWN_PLAN.split():
        FITTING.around(frames, f"DataFrame.{name}", own, takes="self")
    for name in _RUN_ANOTHER.split():
        FITTING.around(frames, f"DataFrame.{name}", another, takes="self")
    FITTING.around("pyspark.sql.pandas.conversion", "PandasConversionMixin._collect_as_arrow", own)
    for writer, names in _WRITES.items():
        for name in names.split():
            FITTING.around("pyspark.sql.readwriter", f"{writer}.{name}", _write, takes="self")


def _act(
    runs_own_plan: bool, original: Callable[..., object], self: Any, /, *args: Any, **kwargs: Any
) -> object:
    with probing():
        _prepare(self, runs_own_plan)
    try:
        return original(self, *args, **kwargs)
    finally:
        _conclude()


def _write(original: Callable[..., object], self: Any, /, *args: Any, **kwargs: Any) -> object:
    with probing():
        _prepare(self._df, runs_own_plan=False)
    try:
        return original(self, *args, **kwargs)
    finally:
        _conclude()


def _prepare(frame: Any, runs_own_plan: bool) -> None:
    if query := plans.query_with_udfs(frame):
        patience.ease_session(frame.sparkSession.conf)
        query.report(runs_own_plan)


def _conclude() -> None:
    """The UDFs may next run in a query that begins unseen, such as an SQL statement's."""
    with probing():
        columns.end_query()
