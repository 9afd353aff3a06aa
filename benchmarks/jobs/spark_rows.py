"""Sends rows through a cheap Spark UDF on request, and answers with the seconds and the total."""

import itertools
import os
import sys
import time
from multiprocessing.connection import Client

import pandas as pd
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession, functions

PORT, SECRET = "PYSPARK_GATEWAY_PORT", "PYSPARK_GATEWAY_SECRET"


def score(n):
    return n * 3 % 7  # @row


def score_through_arrow(n):
    return n * 3 % 7  # @arrow


def score_batch(ids: pd.Series) -> pd.Series:
    return ids * 3 % 7  # @batch


def start():
    return (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )


def join():
    """Uses another job's JVM. Its own environment gives it a daemon and workers of its own."""
    gateway = launch_gateway()
    shared = gateway.jvm.JavaSparkContext(gateway.jvm.org.apache.spark.SparkContext.getOrCreate())
    context = SparkContext(conf=SparkConf(_jconf=shared.getConf()), gateway=gateway, jsc=shared)
    context.environment |= {name: os.environ[name] for name in ("FLOWDAP_RUN", "PYTHONPATH")}
    return SparkSession(context)


def main(address):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    spark = join() if PORT in os.environ else start()
    spark.sparkContext.setLogLevel("ERROR")
    udfs = {
        "@udf": functions.udf(score, "long", useArrow=False),
        "@udf with Arrow": functions.udf(score_through_arrow, "long", useArrow=True),
        "pandas_udf": functions.pandas_udf(score_batch, "long"),
    }
    with Client(address) as connection:
        gateway = spark.sparkContext._gateway.gateway_parameters
        connection.send({PORT: str(gateway.port), SECRET: gateway.auth_token})
        for number in itertools.count():
            try:
                kind, rows = connection.recv()
            except EOFError:
                return
            started = time.perf_counter()
            # Spark drops the filter. It makes each query a new one, whose plan flowdap has to read.
            ids = spark.range(0, rows, 1, 2).where(f"{number} >= 0")
            scores = ids.select(udfs[kind]("id").alias("score"))
            ((total,),) = scores.agg(functions.sum("score")).collect()
            connection.send((time.perf_counter() - started, total))


if __name__ == "__main__":
    main(sys.argv[1])
