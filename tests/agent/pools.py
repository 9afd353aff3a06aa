"""Jobs on the cheapest engine."""

import textwrap

from tests.support.gates import eventually

_MAIN = """
from concurrent.futures import ThreadPoolExecutor
rows = {rows}
with ThreadPoolExecutor({workers}) as pool:
    print(list(pool.map({udf}, rows)))
"""


def on_threads(source, rows, *, udf="work", workers=1, then=""):
    return textwrap.dedent(source) + _MAIN.format(rows=rows, udf=udf, workers=workers) + then


def printed(debugger):
    """By a job that ends well, with no further stop."""
    assert (debugger.finish(), debugger.output("stderr")) == (0, "")
    return debugger.output().strip()


def other_worker(stop):
    workers = (each for each, name in stop.debugger.threads().items() if "worker" in name)
    return stop.on_thread(next(each for each in workers if each != stop.thread))


def wait_for_turns(debugger, count):
    eventually(lambda: debugger.command("%workers").count("waiting its turn") == count)


FAILS_TOGETHER = """
    import gates
    def work(n):
        return gates.meet(parties={}) or n + offset  # @add
"""
"""One line, as a pause would hold a worker at the next."""
