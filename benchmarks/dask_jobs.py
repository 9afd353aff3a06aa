"""Dask jobs with cheap UDFs on the threaded scheduler, from building the graph to its result."""

import statistics
from collections import defaultdict
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.harness import (
    JobFile,
    ask,
    debugged_job,
    on_one_core,
    plain_job,
    print_table,
    spread,
)
from tests.support.debugger import Debugger

JOB = JobFile("dask_work.py")
ROUNDS = 8
RESTARTS = 4  # each process has its own memory layout, which alone is worth a percent or two


class Work(NamedTuple):
    title: str
    rows: int
    never: str
    """A condition on the row."""


WORKS = {
    "apply": Work("`DataFrame.apply`, row by row", 100_000, "row['price'] == -1"),
    "partitions": Work("`map_partitions`, 100 partitions", 5_000_000, "len(row) == -1"),
    "bag": Work("`Bag.map`", 2_000_000, "row == -1"),
}


def prove_debugged(connection: Connection, debugger: Debugger) -> None:
    debugger.break_at(JOB, "bag", condition="row == 5")
    connection.send(("bag", 100))
    debugger.stop().resume()
    connection.recv()


@on_one_core()
def run(scale: float = 1, restarts: int = RESTARTS, rounds: int = ROUNDS) -> None:
    plain_seconds, idle_ratios, armed_ratios = (defaultdict(list) for _ in range(3))
    for _ in range(restarts):
        with ExitStack() as jobs:
            plain = jobs.enter_context(plain_job(JOB))
            idle, idle_debugger = jobs.enter_context(debugged_job(JOB))
            armed, armed_debugger = jobs.enter_context(debugged_job(JOB))
            armed_debugger.break_at(JOB, *((n, {"condition": w.never}) for n, w in WORKS.items()))
            for name, work in WORKS.items():
                for connection in plain, idle, armed:  # imports are no part of a round
                    ask(connection, (name, 1000))
                request = name, int(work.rows * scale)
                for turn in range(rounds):
                    order = [idle, plain, armed][:: 1 if turn % 2 else -1]
                    answers = {connection: ask(connection, request) for connection in order}
                    base, expected = answers[plain]
                    plain_seconds[name].append(base)
                    for connection, ratios in (idle, idle_ratios), (armed, armed_ratios):
                        seconds, result = answers[connection]
                        assert result == expected, f"flowdap changed the output of {name}"
                        ratios[name].append(seconds / base)
            prove_debugged(idle, idle_debugger)
            prove_debugged(armed, armed_debugger)
    print_table(
        ("job", "rows", "plain", "no breakpoint (goal 1.05)", "condition on the row (goal 1.10)"),
        (
            (
                work.title,
                f"{int(work.rows * scale):,}",
                f"{statistics.median(plain_seconds[name]):.2f} s",
                spread(idle_ratios[name]),
                spread(armed_ratios[name]),
            )
            for name, work in WORKS.items()
        ),
    )
