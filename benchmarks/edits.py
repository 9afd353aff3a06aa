"""How long an edit takes to reach 8 workers and their driver, from a client's side."""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import print_table, spread
from tests.support.debugger import Debugger, Script
from tests.support.gates import LIBRARY

WORKERS = 8
EDITS = 4
RESTARTS = 5
TYPING_SECONDS = 1.5

HELPERS = "".join(f"def helper_{n}(row):\n    return [row] * {n}\n\n" for n in range(30))
JOB = f"""
import multiprocessing, sys
import gates

{HELPERS}
def score(row):
    gates.meet(parties={WORKERS})
    return row + 0  # @score

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool({WORKERS}) as pool:
        pool.map(score, range({WORKERS}), chunksize=1)
"""


def run() -> None:
    milliseconds = defaultdict(list)
    for method in ("fork", "spawn") * RESTARTS:
        with tempfile.TemporaryDirectory() as folder:
            first, *later = _time_edits(Path(folder), method)
        milliseconds[f"the first edit, {method}"].append(first)
        milliseconds[f"a later edit, {method}"] += later
    print_table(("wait for", "ms"), ((name, spread(ms, 1)) for name, ms in milliseconds.items()))


def _time_edits(folder: Path, method: str) -> list[float]:
    job, debugger = Script(folder / "job.py", JOB), Debugger(folder / "adapter.stderr")
    milliseconds = []
    try:
        debugger.launch(job, args=[method], env={"PYTHONPATH": LIBRARY})
        debugger.break_at(job, "score", condition="row == 0")
        debugger.start().stop()
        time.sleep(TYPING_SECONDS)
        for number in range(EDITS):
            job.edit(f"row + {number}", f"row + {number + 1}")
            start = time.perf_counter()
            debugger.command("%reload")
            milliseconds.append((time.perf_counter() - start) * 1000)
        assert debugger.output("console").count(f"to {WORKERS} workers") == EDITS
    finally:
        debugger.close()
    return milliseconds
