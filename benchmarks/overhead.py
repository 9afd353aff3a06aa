"""What a breakpoint that never fires costs, in the inner loop of a UDF of about 10 µs."""

import os
import socket
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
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
from tests.support.dap import DapClient

JOB = JobFile("scoring.py")
TINY = JobFile("tiny_rows.py")
ON_ROW = "row['id'] == -1"
ON_LOCAL = "total == -1"

LARGE_CHUNKS = "score", "4000"

ROWS = 4_000
ROWS_WHEN_TRACED = 100
ROUNDS = 8
RESTARTS = 16  # each process has its own memory layout, which alone is worth several percent


@contextmanager
def flowdap(
    condition: str | None, *, stop_first: bool = False, job: JobFile = JOB
) -> Iterator[Connection]:
    with debugged_job(job) as (connection, debugger):

        def stop_once(when: str) -> None:
            debugger.break_at(job, "loop", condition=when)
            connection.send(100)
            stop = debugger.stop().step()
            assert stop["weight"] == "5"
            debugger.break_at(job)
            stop.resume()
            connection.recv()

        if stop_first:
            stop_once("row['id'] == 5")
        if condition:
            debugger.break_at(job, "loop", condition=condition)
        yield connection
        stop_once("row['id'] == 5")  # the debugger was really there


@contextmanager
def idle(*args: str) -> Iterator[Connection]:
    with debugged_job(JOB, *args) as (connection, _):
        yield connection


@contextmanager
def pdb(condition: str) -> Iterator[Connection]:
    with plain_job(JOB) as connection:
        ask(connection, ("under_pdb", JOB.line("loop"), condition))
        yield connection


@contextmanager
def debugpy(condition: str | None) -> Iterator[Connection]:
    with (
        plain_job(JOB) as connection,
        socket.create_connection(ask(connection, ("under_debugpy",))) as link,
    ):
        client = DapClient(link.makefile("rb"), link.makefile("wb"))
        client.request("initialize", adapterID="debugpy")
        attaching = client.send("attach", justMyCode=True)
        client.event("initialized")
        wanted = [{"line": JOB.line("loop"), "condition": condition}] if condition else []
        client.request("setBreakpoints", source={"path": str(JOB.path)}, breakpoints=wanted)
        client.request("configurationDone")
        client.response(attaching)
        ask(connection, ("wait_for_debugpy",))
        yield connection
        client.request("disconnect")


class Variant(NamedTuple):
    start: Callable[[], AbstractContextManager[Connection]]
    baseline: Callable[[], AbstractContextManager[Connection]] = partial(plain_job, JOB)
    rows: int = ROWS
    rounds: int = ROUNDS
    restarts: int = RESTARTS


def _other(start: Callable[[], AbstractContextManager[Connection]], rows: int) -> Variant:
    return Variant(start, rows=rows, rounds=3, restarts=1)


VARIANTS = {
    "plain Python, again": Variant(partial(plain_job, JOB)),
    "no breakpoint": Variant(partial(flowdap, None)),
    "no breakpoint, in chunks of 4,000": Variant(
        partial(idle, *LARGE_CHUNKS), partial(plain_job, JOB, *LARGE_CHUNKS)
    ),
    "condition on the row": Variant(partial(flowdap, ON_ROW)),
    "condition on a local": Variant(partial(flowdap, ON_LOCAL)),
    "after a stop, no breakpoint": Variant(partial(flowdap, None, stop_first=True)),
    "after a stop, on the row": Variant(partial(flowdap, ON_ROW, stop_first=True)),
    "after a stop, on a local": Variant(partial(flowdap, ON_LOCAL, stop_first=True)),
    "a UDF that changes its row": Variant(
        partial(idle, "score_in_place"), partial(plain_job, JOB, "score_in_place")
    ),
    "on a local, against that `if` written by hand": Variant(
        partial(flowdap, ON_LOCAL), partial(plain_job, JOB, "score_with_if")
    ),
    "a Workflow's UDF of 0.5 µs, on the row": Variant(
        partial(flowdap, ON_ROW, job=TINY), partial(plain_job, TINY), 200_000, rounds=3, restarts=8
    ),
    "debugpy, no breakpoint": _other(partial(debugpy, None), ROWS),
    "debugpy, condition on a local": _other(partial(debugpy, ON_LOCAL), ROWS_WHEN_TRACED),
    "pdb, condition on a local": _other(partial(pdb, ON_LOCAL), ROWS_WHEN_TRACED),
}


@on_one_core()
def run() -> None:
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    ratios, plain_seconds = defaultdict(list), []
    for restart in range(RESTARTS):
        for name, variant in VARIANTS.items():
            if restart < variant.restarts:
                for base, seconds in _turns(name, variant):
                    plain_seconds += [base] * (variant.rows == ROWS)
                    ratios[name].append(seconds / base)
    print(f"Plain Python takes {statistics.median(plain_seconds) * 1e6:.1f} µs of CPU a row.\n")
    rows = ((name, spread(each, 3)) for name, each in ratios.items())
    print_table(("variant", "CPU time against plain"), rows)


def _turns(name: str, variant: Variant) -> Iterator[tuple[float, float]]:
    with variant.baseline() as plain, variant.start() as own:
        for turn in range(-1, variant.rounds):  # the first pays for start-up
            requests = [(own, variant.rows), (plain, max(ROWS, variant.rows))]
            answers = {job: ask(job, rows) for job, rows in requests[:: 1 if turn % 2 else -1]}
            (base, expected), (seconds, scores) = answers[plain], answers[own]
            assert scores == expected, f"{name} changed the output"
            if turn >= 0:
                yield base, seconds
