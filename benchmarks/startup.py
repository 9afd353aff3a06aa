"""What flowdap adds to the start of a job, and of each worker."""

import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks.harness import JobFile, ask, debugged_job, plain_job, print_table, spread

JOB = JobFile("first_row.py")
ROUNDS = 21


def wall_seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *command], stdin=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def compare(name: str, plain: Callable[[], float], debugged: Callable[[], float]) -> list[str]:
    pairs = [(plain(), debugged()) for _ in range(ROUNDS + 1)][1:]  # the first warms the caches
    added = [(slow - fast) * 1000 for fast, slow in pairs]
    return [name, spread(added, 0), spread([slow / fast for fast, slow in pairs], 1)]


def run() -> None:
    path = str(JOB.path)
    rows = [
        compare(
            "an empty job under `flowdap run`",
            lambda: wall_seconds(path),
            lambda: wall_seconds("-m", "flowdap_adapter", "run", path),
        )
    ]
    with plain_job(JOB) as plain, debugged_job(JOB) as (debugged, _):
        rows += (
            compare(
                f"a worker's first row, by {method}",
                lambda method=method: ask(plain, method),
                lambda method=method: ask(debugged, method),
            )
            for method in ("fork", "forkserver", "spawn")
        )
    print_table(("start of", "ms added", "against plain"), rows)
