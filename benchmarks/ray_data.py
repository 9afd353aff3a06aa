"""What flowdap costs a cheap `map` on Ray Data, end to end."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, Listener
from pathlib import Path

from benchmarks.harness import JobFile, ask, print_table, spread
from tests.support.debugger import Debugger
from tests.support.gates import LIBRARY
from tests.support.ray import ISOLATED

JOB = JobFile("ray_rows.py")
CONDITIONS = {"flowdap, no breakpoint": None, "flowdap, condition on the row": "row['id'] == -1"}

ROWS = 500_000
ROUNDS = 12
RESTARTS = 3  # each worker has its own memory layout, which alone is worth a few percent


@contextmanager
def plain_job(env: dict[str, str]) -> Iterator[Connection]:
    with Listener() as listener:  # a Unix socket, which reaches into the job's own network
        command = [*ISOLATED, sys.executable, str(JOB.path), str(listener.address)]
        with subprocess.Popen(command, env=os.environ | env), listener.accept() as connection:
            yield connection


@contextmanager
def debugged_job(env: dict[str, str]) -> Iterator[tuple[Connection, Debugger]]:
    with Listener() as listener:
        debugger = Debugger(Path(env["TMPDIR"], "adapter.stderr"), env=env, prefix=ISOLATED)
        try:
            debugger.launch(JOB, args=[listener.address]).start()
            with listener.accept() as connection:
                yield connection, debugger
                debugger.break_at(JOB, "score", condition="row['id'] == 1")
                connection.send(2)
                debugger.stop().resume()  # the debugger was really there
                connection.recv()
            assert debugger.finish() == 0, debugger.output("stderr")
        finally:
            debugger.close()


def run(rows: int = ROWS, rounds: int = ROUNDS, restarts: int = RESTARTS) -> None:
    ratios = defaultdict(list)
    plain_seconds = []
    for _ in range(restarts):
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            plain_job(env := {"PYTHONPATH": LIBRARY, "TMPDIR": folder}) as plain,
            debugged_job(env) as (debugged, debugger),
        ):
            for job in plain, debugged:
                ask(job, rows)  # starts the workers
            for turn in range(rounds):
                for name, condition in CONDITIONS.items():
                    debugger.break_at(JOB, *["score"] * bool(condition), condition=condition)
                    jobs = [debugged, plain][:: 1 if turn % 2 else -1]
                    answers = {job: ask(job, rows) for job in jobs}
                    (seconds, total), (base, expected) = answers[debugged], answers[plain]
                    assert total == expected, f"{name} changed the output"
                    plain_seconds.append(base)
                    ratios[name].append(seconds / base)
    print(f"Plain Ray Data takes {statistics.median(plain_seconds):.2f} s for {rows:,} rows.\n")
    print_table(("variant", "time against plain"), ((n, spread(r)) for n, r in ratios.items()))
