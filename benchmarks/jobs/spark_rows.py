"""Sends rows through a cheap Spark UDF on request, and answers with the seconds and the total."""

import os
import sys
import time
from multiprocessing.connection import Client

import pandas as pd
from pyspark.sql import SparkSession, functions


def score(n):
    return n * 3 % 7  # @row


def score_batch(ids: pd.Series) -> pd.Series:
    return ids * 3 % 7  # @batch


def main(address):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    udfs = {
        "@udf": functions.udf(score, "long", useArrow=False),
        "@udf with Arrow": functions.udf(score, "long", useArrow=True),
        "pandas_udf": functions.pandas_udf(score_batch, "long"),
    }
    with Client(address) as connection:
        while True:
            try:
                kind, rows = connection.recv()
            except EOFError:
                return
            started = time.perf_counter()
            scores = spark.range(0, rows, 1, 2).select(udfs[kind]("id").alias("score"))
            ((total,),) = scores.agg(functions.sum("score")).collect()
            connection.send((time.perf_counter() - started, total))


if __name__ == "__main__":
    main(sys.argv[1])
