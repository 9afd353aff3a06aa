"""The table of engines. To have the whole suite run on another, add a row."""

from typing import NamedTuple


class Engine(NamedTuple):
    source: str
    """Defines `run(udf, count)`: the UDF's integers for the rows `range(count)`, by two workers."""
    needs: str = "flowdap"
    """Without this module the engine is skipped."""
    location: frozenset[str] = frozenset()
    """What the Row scope says of a row beyond its position."""
    keeps_rows: bool = True
    """The row that a worker died on can still be shown."""


WORKFLOW = """
import multiprocessing
from flowdap import Workflow

def run(udf, count):
    multiprocessing.set_start_method({method!r}, force=True)
    return Workflow().source(range(count)).map(udf, workers=2).collect()
"""

POOL = """
import multiprocessing

def run(udf, count):
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        return pool.map(udf, range(count), chunksize=1)
"""

PROCESS_EXECUTOR = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

def run(udf, count):
    with ProcessPoolExecutor(2, multiprocessing.get_context({method!r})) as pool:
        return list(pool.map(udf, range(count)))
"""

THREAD_EXECUTOR = """
from concurrent.futures import ThreadPoolExecutor

def run(udf, count):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(udf, range(count)))
"""

SPARK = """
from pyspark.sql import SparkSession, functions

def run(udf, count):
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .getOrCreate()
    )
    rows = spark.range(0, count, 1, 2).select(functions.udf(udf, "long")("id"))
    return [value for (value,) in rows.collect()]
"""

START_METHODS = ("fork", "spawn", "forkserver")

ENGINES = {
    **{f"workflow-{each}": Engine(WORKFLOW.format(method=each)) for each in START_METHODS},
    **{f"pool-{each}": Engine(POOL.format(method=each)) for each in START_METHODS},
    **{f"executor-{each}": Engine(PROCESS_EXECUTOR.format(method=each)) for each in START_METHODS},
    "threads": Engine(THREAD_EXECUTOR, keeps_rows=False),
    "spark": Engine(
        SPARK, "pyspark", frozenset({"partition", "task", "attempt"}), keeps_rows=False
    ),
}
