"""What a breakpoint that never fires costs, in the inner loop of a UDF of about 10 µs."""

import os
import socket
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection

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
ON_ROW = "row['id'] == -1"
ON_LOCAL = "total == -1"
IN_PLACE = "in place"

ROWS = 4_000
ROWS_WHEN_TRACED = 100
ROUNDS = 24
RESTARTS = 4  # each process has its own memory layout, which alone is worth a percent or two


@contextmanager
def flowdap(condition: str | None, *, stop_first: bool = False) -> Iterator[Connection]:
    with debugged_job(JOB) as (connection, debugger):

        def stop_once(when: str) -> None:
            debugger.break_at(JOB, "loop", condition=when)
            connection.send(100)
            stop = debugger.stop().step()
            assert stop["weight"] == "5"
            debugger.break_at(JOB)
            stop.resume()
            connection.recv()

        if stop_first:
            stop_once("row['id'] == 5")
        if condition:
            debugger.break_at(JOB, "loop", condition=condition)
        yield connection
        stop_once("row['id'] == 5")  # the debugger was really there


@contextmanager
def flowdap_saving_inputs() -> Iterator[Connection]:
    with debugged_job(JOB, IN_PLACE) as (connection, _):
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


Variant = Callable[[], AbstractContextManager[Connection]]

VARIANTS: dict[str, tuple[Variant, int]] = {
    "plain Python, again": (partial(plain_job, JOB), ROWS),
    "flowdap, no breakpoint": (partial(flowdap, None), ROWS),
    "flowdap, condition on the row": (partial(flowdap, ON_ROW), ROWS),
    "flowdap, condition on a local": (partial(flowdap, ON_LOCAL), ROWS),
    "flowdap after a stop, no breakpoint": (partial(flowdap, None, stop_first=True), ROWS),
    "flowdap after a stop, on the row": (partial(flowdap, ON_ROW, stop_first=True), ROWS),
    "flowdap after a stop, on a local": (partial(flowdap, ON_LOCAL, stop_first=True), ROWS),
    "flowdap, a UDF that changes its row": (flowdap_saving_inputs, ROWS),
    "debugpy, no breakpoint": (partial(debugpy, None), ROWS),
    "debugpy, condition on a local": (partial(debugpy, ON_LOCAL), ROWS_WHEN_TRACED),
    "pdb, condition on a local": (partial(pdb, ON_LOCAL), ROWS_WHEN_TRACED),
}


@on_one_core()
def run() -> None:
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    ratios = defaultdict(list)
    plain_seconds = []
    for _ in range(RESTARTS):
        for name, (start, rows) in VARIANTS.items():
            with ExitStack() as jobs:
                udf = [IN_PLACE] if start is flowdap_saving_inputs else []
                plain = jobs.enter_context(plain_job(JOB, *udf))
                variant = jobs.enter_context(start())
                for _ in range(ROUNDS if rows == ROWS else 2):
                    (base, expected), (seconds, scores) = ask(plain, ROWS), ask(variant, rows)
                    assert scores == expected, f"{name} changed the output"
                    plain_seconds.append(base)
                    ratios[name].append(seconds / base)
    print(f"Plain Python takes {statistics.median(plain_seconds) * 1e6:.1f} µs of CPU a row.\n")
    print_table(("variant", "CPU time against plain"), ((n, spread(r)) for n, r in ratios.items()))
