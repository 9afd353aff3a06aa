"""What the coordinator makes of many agents, and of short-lived ones."""

import itertools
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import psutil

from benchmarks.harness import JobFile, ask, debugged_job, print_table, spread
from flowdap_adapter.coordinator.agents import SILENT_SECONDS
from tests.support.debugger import Debugger
from tests.support.gates import eventually

JOB, UDF = JobFile("crowd.py"), JobFile("one_udf.py")
NOT_LOADED = JobFile("scoring.py")
CROWDS = (100, 5), (300, 5), (1000, 5), (200, 1)
"""How many agents, and how many of them to a process."""
ROWS = range(1, 6)
"""One for each round."""
RUNS = 3
"""Of each crowd, as a run has only one first breakpoint."""
SHORT_LIVES = 1_000, 9_000


def run() -> None:
    waits = (
        "the run's first breakpoint is in force, ms",
        "a later one elsewhere is in force, ms",
        "one in their UDF is, ms",
        "and all have compiled it in, ms",
        "a pause holds all, ms",
    )
    header = "agents", "to a process", *waits, "coordinator's CPU for the last four, ms", "its MB"
    print_table(header, itertools.starmap(_crowd, CROWDS))
    print()
    header = "short-lived workers", "coordinator, MB", "descriptors", "files", "thread events"
    print_table(header, _churn())


def _crowd(count: int, to_a_process: int) -> tuple[str, ...]:
    """Each wait ends when the last agent has answered. They all share this machine's cores."""
    firsts = [_first_breakpoint(count, to_a_process) for _ in range(RUNS - 1)]
    with _gathered(count, to_a_process) as (connection, debugger, coordinator):
        rounds = [_round(row, count, connection, debugger, coordinator) for row in ROWS]
        memory = megabytes(coordinator)
    first = statistics.median([*firsts, rounds[0][0]])
    columns = zip(*rounds[1:], strict=True)  # the first round has the imports
    figures = f"{first:.0f}", *(spread(each, 0) for each in columns)
    return f"{count:,}", str(to_a_process), *figures, memory


def _first_breakpoint(count: int, to_a_process: int) -> float:
    waits: list[float] = []
    with _gathered(count, to_a_process) as (_, debugger, _):
        _catch_up(debugger)
        with _timing(waits.append):
            debugger.break_at(NOT_LOADED, "loop", condition="n == 0")
    return waits[0]


@contextmanager
def _gathered(
    count: int, to_a_process: int
) -> Iterator[tuple[Connection, Debugger, psutil.Process]]:
    with crowd_job() as (connection, debugger, coordinator, _):
        ask(connection, ("crowd", count, to_a_process))
        assert len(debugger.threads()) == count + 1
        yield connection, debugger, coordinator
        ask(connection, None)
        eventually(lambda: len(debugger.threads()) == 1)


def _round(
    row: int, count: int, connection: Connection, debugger: Debugger, coordinator: psutil.Process
) -> list[float]:
    waits: list[float] = []
    cpu_seconds: list[float] = []

    @contextmanager
    def measured() -> Iterator[None]:
        _catch_up(debugger)  # no agent has anything left to compile
        before = _cpu_seconds(coordinator)
        with _timing(waits.append):
            yield
        cpu_seconds.append(_cpu_seconds(coordinator) - before)

    with measured():
        debugger.break_at(NOT_LOADED, "loop", condition=f"n == {row}")
    with measured():
        debugger.break_at(UDF, "work", condition=f"n == {row}", logMessage="row {n} came")
    ask(connection, row)
    _catch_up(debugger)
    assert debugger.output("console").count(f"row {row} came") == count, "it was not in force"
    with measured():
        debugger.break_at(UDF, "work", condition=f"n == {-row}")
        debugger.request("flowdap/graph")  # an agent compiles before it gives its counts
    with measured():
        debugger.request("pause", threadId=0)
        stop = debugger.stop()
    stop.resume().break_at(UDF)
    return [*waits, sum(cpu_seconds) * 1000]


def _catch_up(debugger: Debugger) -> None:
    """On a busy machine, the coordinator may have given up waiting for some agents."""
    waits = [math.inf]
    while waits[-1] >= SILENT_SECONDS * 1000:
        with _timing(waits.append):
            debugger.request("flowdap/graph")


def _churn() -> Iterator[tuple[str, ...]]:
    with crowd_job() as (connection, debugger, coordinator, driver):
        run_folder, total = driver.environ()["FLOWDAP_RUN"], 0
        for rounds, count in enumerate(SHORT_LIVES, 1):
            ask(connection, ("churn", count))
            total += count
            eventually(lambda: len(debugger.threads()) == 1)
            (node,) = debugger.request("flowdap/graph")["nodes"]
            assert node["rowsIn"] == total + rounds, "and one in the driver each round"
            held = (
                coordinator.num_fds(),
                len(os.listdir(run_folder)),
                len(debugger.events("thread")),
            )
            yield f"{total:,}", megabytes(coordinator), *map(str, held)


@contextmanager
def crowd_job() -> Iterator[tuple[Connection, Debugger, psutil.Process, psutil.Process]]:
    """Also gives the coordinator and the driver."""
    with debugged_job(JOB) as (connection, debugger):
        driver = debugger.event("process")["body"]["systemProcessId"]
        yield connection, debugger, psutil.Process(debugger.process.pid), psutil.Process(driver)


@contextmanager
def _timing(note: Callable[[float], None]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    note((time.perf_counter() - start) * 1000)


def _cpu_seconds(process: psutil.Process) -> float:
    """Of its main thread, and finer than `cpu_times`."""
    with open(f"/proc/{process.pid}/schedstat") as file:
        return int(file.read().split()[0]) / 1e9


def megabytes(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 1e6:.1f}"
