"""What Spark does with a UDF's result. The rules are chosen in the driver and run in workers."""

import re
import sys
from collections.abc import Callable
from typing import Any

from flowdap.contracts import Contract

Settings = Callable[[str], str | None]

_BY_NAME = "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName"
_SAFELY = "spark.sql.execution.pandas.convertToArrowArraySafely"
_INTS_AS_DECIMALS = "spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled"
_THROUGH_PANDAS = "spark.sql.legacy.execution.python{}.pandas.conversion.enabled"
_LARGE_TYPES = "spark.sql.execution.arrow.useLargeVarTypes"


def contract_for(eval_type: str, return_type: Any, conf: Settings) -> Contract | None:
    """`eval_type` names an attribute of `PythonEvalType`, and `conf` reads a session's setting."""
    schema = return_type.json()
    kind = eval_type.removeprefix("SQL_").removesuffix("_UDF")
    settings = _Settings(conf)
    # Each imports its own rules, so that a worker loads only those that it unpickles.
    return (
        _of_rows(kind, schema, settings)
        or _of_pandas(kind, schema, settings)
        or _of_arrow(kind, schema, settings)
    )


class _Settings:
    def __init__(self, conf: Settings) -> None:
        self._conf = conf
        version = tuple(map(int, re.findall(r"\d+", sys.modules["pyspark"].__version__)[:2]))
        self.is_recent = version >= (4, 1)
        """That release made casts safe, and took pandas out of Arrow-optimized UDFs."""

    def is_on(self, key: str, default: bool = False) -> bool:
        value = self._conf(key)
        return default if value is None else value.lower() == "true"

    def way_of(self, function: str) -> str:
        is_direct = self.is_recent and not self.is_on(_THROUGH_PANDAS.format(function))
        return "arrow" if is_direct else "pandas"

    def casts(self, falls_back_on: str | None) -> Any:
        from flowdap.engines.spark.contracts.rehearsal import Casts

        takes_ints = self.is_recent and self.is_on(_INTS_AS_DECIMALS)
        return Casts(falls_back_on, self.is_on(_SAFELY, self.is_recent), takes_ints)

    def casts_of_pandas_udf(self) -> Any:
        return self.casts("ArrowInvalid" if self.is_recent else None)


def _of_rows(kind: str, schema: str, settings: _Settings) -> Contract | None:
    from flowdap.engines.spark.contracts import rows

    match kind:
        case "BATCHED":
            return rows.Pickled(schema)
        case "TABLE":
            return rows.PickledTableRow(schema)
        case "ARROW_BATCHED":
            way = settings.way_of("UDF")
            return rows.ThroughArrow(schema, way, True, settings.casts("ArrowInvalid"))
        case "ARROW_TABLE" if settings.way_of("UDTF") == "arrow":
            casts = settings.casts(None).replace(takes_ints_as_decimals=False)
            return rows.ArrowTableRow(schema, "arrow", casts)
        case "ARROW_TABLE":
            return rows.ArrowTableRow(schema, "pandas", settings.casts("ArrowException"))
        case "GROUPED_AGG_PANDAS" | "GROUPED_AGG_PANDAS_ITER" | "WINDOW_AGG_PANDAS":
            return rows.ThroughArrow(schema, "pandas", False, settings.casts_of_pandas_udf())
    return None


def _of_pandas(kind: str, schema: str, settings: _Settings) -> Contract | None:
    from flowdap.engines.spark.contracts.pandas_batches import GROUP, SCALAR, STREAM, PandasBatch

    role = {
        "SCALAR_PANDAS": SCALAR,
        "SCALAR_PANDAS_ITER": STREAM,
        "MAP_PANDAS_ITER": STREAM,
        "GROUPED_MAP_PANDAS": GROUP,
        "GROUPED_MAP_PANDAS_ITER": GROUP,
        "COGROUPED_MAP_PANDAS": GROUP,
    }.get(kind)
    if role is None:
        return None
    return PandasBatch(schema, role, settings.is_on(_BY_NAME, True), settings.casts_of_pandas_udf())


def _of_arrow(kind: str, schema: str, settings: _Settings) -> Contract | None:
    from flowdap.engines.spark.contracts import arrow_batches

    match kind:
        case "SCALAR_ARROW" | "SCALAR_ARROW_ITER":
            return arrow_batches.ArrowColumn(schema, is_streamed=kind.endswith("ITER"))
        case "MAP_ARROW_ITER":
            return arrow_batches.UncheckedBatch(schema)
        case "ARROW_UDTF":
            return arrow_batches.ArrowTable(schema, ("Table", "RecordBatch"), True, True, False)
        case "GROUPED_MAP_ARROW" | "COGROUPED_MAP_ARROW" | "GROUPED_MAP_ARROW_ITER":
            container = "RecordBatch" if kind.endswith("ITER") else "Table"
            by_name, is_large = settings.is_on(_BY_NAME, True), settings.is_on(_LARGE_TYPES)
            return arrow_batches.ArrowTable(schema, (container,), by_name, False, is_large)
    return None
