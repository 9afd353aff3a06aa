from tests.conformance.engines.row import Engine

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

ENGINES = {
    "spark": Engine(
        SPARK,
        "pyspark",
        frozenset({"stage", "partition", "task", "attempt"}),
        keeps_rows=False,
        records=True,
    ),
}
