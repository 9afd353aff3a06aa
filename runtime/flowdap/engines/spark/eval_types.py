"""What each of Spark's kinds of DataFrame UDF takes and gives. Classic and Connect share them."""

import sys
from collections.abc import Callable
from typing import Any

from flowdap.callables import Function, dissect
from flowdap.engines.spark import batches, tables
from flowdap.engines.spark.internals import is_sparks
from flowdap.engines.spark.standins import StandIn, stand_in

Settings = Callable[[str], str | None]

_TABLE_FUNCTIONS = ("SQL_TABLE_UDF", "SQL_ARROW_TABLE_UDF", "SQL_ARROW_UDTF")
_ARROW_THREADS = "spark.sql.execution.pythonUDF.arrow.concurrency.level"


def stand_in_for(
    function: Function, name: str, eval_type: int, return_type: Any, settings: Settings
) -> StandIn | None:
    """None for Spark's own functions, and for the kinds that keep state between calls."""
    from flowdap.engines.spark.contracts import contract_for  # workers never get here

    entry = dissect(function).entry
    if entry is not None and is_sparks(entry.__code__.co_filename):
        return None
    kinds = vars(sys.modules["pyspark.sql.udf"].PythonEvalType)
    kind = next((each for each, number in kinds.items() if number == eval_type), "")
    is_default = name == getattr(function, "__name__", type(function).__name__)
    given_name = None if is_default else name
    if kind in _TABLE_FUNCTIONS:
        contract = None if return_type is None else contract_for(kind, return_type, settings)
        return tables.stand_in(function, name, contract, takes_batches=kind == "SQL_ARROW_UDTF")
    if (traits := _traits(return_type.json()).get(kind)) is None:
        return None
    if kind == "SQL_ARROW_BATCHED_UDF":
        traits["roams"] = int(settings(_ARROW_THREADS) or 0) > 0
    contract = contract_for(kind, return_type, settings)
    return stand_in(function, given_name, contract=contract, **traits)


def _traits(declared: str) -> dict[str, dict[str, Any]]:
    def of(kind: str, shape: dict[str, Any], **more: object) -> dict[str, Any]:
        return {"kind": kind, **shape, **more}

    row = {"sweeps": True, "skims": True}
    aggregate: dict[str, Any] = {"count_rows": batches.rows_of_columns}
    columns = {"count_rows": batches.note_rows_due, "count_output": len}
    drawn: dict[str, Any] = {"draws": True, "count_rows": batches.rows_of_item, "skip": None}
    stream = drawn | {"iterates": True, "count_output": len}
    group = {"count_rows": batches.rows_of_group, "count_output": len}
    cogroup = group | {"count_rows": batches.rows_of_cogroup}
    no_frame, no_table = batches.empty_frame, batches.EmptyTable(declared)
    return {
        "SQL_BATCHED_UDF": of("udf", row),
        "SQL_ARROW_BATCHED_UDF": of("udf", row),
        "SQL_SCALAR_PANDAS_UDF": of("pandas_udf", columns, skip=batches.PandasNulls(declared)),
        "SQL_SCALAR_PANDAS_ITER_UDF": of("pandas_udf", stream),
        "SQL_GROUPED_AGG_PANDAS_UDF": of("pandas_udf", aggregate),
        "SQL_GROUPED_AGG_PANDAS_ITER_UDF": of("pandas_udf", drawn),
        "SQL_SCALAR_ARROW_UDF": of("arrow_udf", columns, skip=batches.ArrowNulls(declared)),
        "SQL_SCALAR_ARROW_ITER_UDF": of("arrow_udf", stream),
        "SQL_GROUPED_AGG_ARROW_UDF": of("arrow_udf", aggregate),
        "SQL_GROUPED_AGG_ARROW_ITER_UDF": of("arrow_udf", drawn),
        "SQL_MAP_PANDAS_ITER_UDF": of("mapInPandas", stream),
        "SQL_MAP_ARROW_ITER_UDF": of("mapInArrow", stream),
        "SQL_GROUPED_MAP_PANDAS_UDF": of("applyInPandas", group, skip=no_frame),
        "SQL_GROUPED_MAP_PANDAS_ITER_UDF": of("applyInPandas", stream),
        "SQL_COGROUPED_MAP_PANDAS_UDF": of("applyInPandas", cogroup, skip=no_frame),
        "SQL_GROUPED_MAP_ARROW_UDF": of("applyInArrow", group, skip=no_table),
        "SQL_GROUPED_MAP_ARROW_ITER_UDF": of("applyInArrow", stream),
        "SQL_COGROUPED_MAP_ARROW_UDF": of("applyInArrow", cogroup, skip=no_table),
    }
