"""Maps one UDF over as many rows as it is asked to, on one engine. Answers with the total."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import chain
from multiprocessing.connection import Client
from queue import SimpleQueue
from threading import Thread

PASSES = int(os.environ.get("PASSES", 200))
SHIFT = int(os.environ.get("SHIFT", 0))

totals, so_far = None, 0


def shifting(udf):
    """Moves the loop's frame by so many words. Its place in a cache line is worth a few percent."""
    udf.__code__ = udf.__code__.replace(co_stacksize=udf.__code__.co_stacksize + SHIFT)
    return udf


@shifting
def score(row):
    return score_number(row["id"])


def score_number(n):
    weight = n % 13
    total = 0
    for step in range(PASSES):
        total += step * weight % 7
    return total


@shifting
def score_id(n):
    return score_number(n)


@shifting
def scored(row):
    return {"score": score_number(int(row["id"]))}


@shifting
def add_up(row):
    global so_far
    if row is None:
        totals.put(so_far)
        so_far = 0
    else:
        so_far += score_number(row["id"])


@cache
def rows(count):
    return [{"id": n, "weight": n % 13, "tags": ["new"]} for n in range(count)]


@cache
def wide_rows(count):
    return [row | {"text": f"{row['id']:1000}"} for row in rows(count)]


def pool(chunk):
    with multiprocessing.Pool(1) as workers:
        yield lambda count: sum(workers.map(score, rows(count), chunk))


def leave_this_core():
    os.sched_setaffinity(0, set(range(os.cpu_count())) - os.sched_getaffinity(0))


def executor(kind, **options):
    with kind(1, **options) as workers:
        yield lambda count: sum(workers.map(score, rows(count)))


def workflow(rows):
    """One run serves all turns, as each run starts its own workers. None ends a turn."""
    from flowdap import Workflow

    global totals
    requests, totals = SimpleQueue(), multiprocessing.SimpleQueue()
    endless = chain.from_iterable([*rows(count), None] for count in iter(requests.get, None))
    running = Thread(target=Workflow().source(endless).map(add_up).collect)
    running.start()
    yield lambda count: requests.put(count) or totals.get()
    requests.put(None)
    running.join()


def dask_bag():
    import dask.bag

    def work(count):
        scores = dask.bag.range(count, npartitions=count // 10_000).map(score_id)
        return scores.sum().compute(scheduler="threads", num_workers=1)

    yield work


def dask_frame():
    import dask.dataframe
    import pandas

    # As objects the ids stay Python's own integers, whose arithmetic is what PASSES is sized for.
    dask.config.set({"dataframe.convert-string": False})

    def work(count):
        table = pandas.DataFrame({"id": range(count)}, dtype=object)
        frame = dask.dataframe.from_pandas(table, npartitions=count // 10_000)
        scores = frame.apply(score, axis=1, meta=(None, "int64"))
        return int(scores.sum().compute(scheduler="threads", num_workers=1))

    yield work


def dask_delayed():
    import dask

    def work(count):
        scores = [*map(dask.delayed(score_id), range(count))]
        return sum(dask.compute(*scores, scheduler="threads", num_workers=1))

    yield work


def spark():
    from pyspark.sql import SparkSession, functions

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    session = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    udf = functions.udf(score_id, "long", useArrow=False)
    yield lambda count: session.range(0, count, 1, 1).agg(functions.sum(udf("id"))).first()[0]


def ray_data():
    import local_ray
    import ray.data

    local_ray.start(num_cpus=1)

    def work(count):
        batches = ray.data.range(count, override_num_blocks=1).map(scored).iter_batches()
        return sum(int(batch["score"].sum()) for batch in batches)

    yield work


ENGINES = {
    "pool": partial(pool, 1000),
    "small chunks": partial(pool, 100),
    "processes": partial(executor, ProcessPoolExecutor),
    "apart": partial(executor, ProcessPoolExecutor, initializer=leave_this_core),
    "threads": partial(executor, ThreadPoolExecutor),
    "workflow": partial(workflow, rows),
    "wide rows": partial(workflow, wide_rows),
    "bag": dask_bag,
    "frame": dask_frame,
    "delayed": dask_delayed,
    "spark": spark,
    "ray": ray_data,
}

if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    engine = contextmanager(ENGINES[sys.argv[2]])
    with engine() as work, Client(sys.argv[1]) as connection, suppress(EOFError):
        while True:
            connection.send(work(connection.recv()))
