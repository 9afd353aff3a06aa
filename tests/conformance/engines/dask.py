from tests.conformance.engines.row import Engine

CLUSTER = '''
import dask
from distributed import Client, LocalCluster

# distributed learns its own address by connecting a socket to another. None may leave the machine.
GUARD = """
import sys

LOOPBACK = "127.0.0.1", "::1", "localhost"

def refuse_outsiders(event, args):
    if event == "socket.connect" and type(args[1]) is tuple and args[1][0] not in LOOPBACK:
        raise RuntimeError(f"a test tried to reach {args[1]}")

sys.addaudithook(refuse_outsiders)
"""
exec(GUARD)

def start_cluster(**options):
    options = {"n_workers": 2, "threads_per_worker": 1, "preload": [GUARD]} | options
    return LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False} | options.pop("scheduler_kwargs", {}),
        **options,
    )
'''

THREADS = """
import dask.bag
from concurrent.futures import ThreadPoolExecutor

def run(udf, count):
    # Dask begins with the last partition, and the tests expect row 0 among the first.
    rows = dask.bag.from_sequence(range(count)[::-1], partition_size=1)
    with ThreadPoolExecutor(2) as pool:
        return rows.map(udf).compute(scheduler="threads", pool=pool)
"""

PROCESSES = """
import functools, multiprocessing
import dask
from concurrent.futures import ProcessPoolExecutor

@functools.cache
def pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))

def run(udf, count):
    tasks = [dask.delayed(udf)(n, dask_key_name=f"row-{999 - n}") for n in range(count)]
    return dask.compute(*tasks, scheduler="processes", pool=pool(), chunksize=1)
"""

DISTRIBUTED = f"""{CLUSTER}
import functools

@functools.cache
def client():
    with dask.config.set({{"distributed.scheduler.worker-ttl": None}}):  # or the console says so
        return Client(start_cluster())

def run(udf, count):
    # The suite's two workers meet in their first rows, which they cannot if one has taken both.
    workers = sorted(client().nthreads())
    futures = [
        client().submit(udf, n, pure=False, workers=workers[n % 2]) for n in range(count)
    ]
    return client().gather(futures)
"""

LOKY = """
from joblib import Parallel, delayed

def run(udf, count):
    return Parallel(n_jobs=2, batch_size=1)(delayed(udf)(n) for n in range(count))
"""

ENGINES = {
    "dask-threads": Engine(
        THREADS, "dask", frozenset({"partition", "task"}), keeps_rows=False, locates_deaths=False
    ),
    "dask-processes": Engine(PROCESSES, "dask", frozenset({"task"}), keeps_rows=False),
    "dask-distributed": Engine(
        DISTRIBUTED, "distributed", frozenset({"task"}), keeps_rows=False, locates_deaths=False
    ),
    "joblib-loky": Engine(LOKY, "joblib", keeps_rows=False),
}
