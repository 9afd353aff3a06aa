from tests.conformance.engines.row import Engine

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

START_METHODS = ("fork", "spawn", "forkserver")

ENGINES = {
    **{f"workflow-{each}": Engine(WORKFLOW.format(method=each)) for each in START_METHODS},
    **{f"pool-{each}": Engine(POOL.format(method=each)) for each in START_METHODS},
    **{f"executor-{each}": Engine(PROCESS_EXECUTOR.format(method=each)) for each in START_METHODS},
    "threads": Engine(THREAD_EXECUTOR, keeps_rows=False),
}
