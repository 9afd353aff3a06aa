"""Runs one small Dask job on request, and answers with its seconds and its result."""

import sys
import time
from contextlib import suppress
from multiprocessing.connection import Client

import dask.bag
import dask.dataframe
import pandas

PARTITIONS = 4


def total(row):
    return row["price"] * row["count"]  # @apply


def with_total(frame):
    return frame.assign(total=frame["price"] * frame["count"])  # @partitions


def double(n):
    return n * 2 + 1  # @bag


def frame(rows, partitions):
    table = pandas.DataFrame({"price": range(rows), "count": 3})
    return dask.dataframe.from_pandas(table, npartitions=partitions)


def apply(rows):
    return frame(rows, PARTITIONS).apply(total, axis=1, meta=(None, "int64")).sum()


def partitions(rows):
    meta = {"price": "int64", "count": "int64", "total": "int64"}
    return frame(rows, 100).map_partitions(with_total, meta=meta).total.sum()


def bag(rows):
    return dask.bag.range(rows, npartitions=PARTITIONS).map(double).sum()


if __name__ == "__main__":
    connection = Client(sys.argv[1])
    with suppress(EOFError):
        while True:
            name, rows = connection.recv()
            start = time.perf_counter()
            result = int(globals()[name](rows).compute(scheduler="threads", num_workers=2))
            connection.send((time.perf_counter() - start, result))
