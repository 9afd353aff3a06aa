"""Jobs that stay up and do one round of work on request, so that variants can be interleaved."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

from tests.support.debugger import Debugger, Script

JOBS = Path(__file__).with_name("jobs")


class JobFile(Script):
    def __init__(self, name: str) -> None:
        self.path = JOBS / name


@contextmanager
def plain_job(job: Script, *args: str) -> Iterator[Connection]:
    with Listener() as listener:
        command = [sys.executable, str(job.path), str(listener.address), *args]
        with subprocess.Popen(command), listener.accept() as connection:
            yield connection


@contextmanager
def debugged_job(
    job: Script, *args: str, prefix: Sequence[str] = (), **keys: object
) -> Iterator[tuple[Connection, Debugger]]:
    with tempfile.TemporaryDirectory() as folder, Listener() as listener:
        debugger = Debugger(Path(folder, "adapter.stderr"), prefix=prefix)
        try:
            debugger.launch(job, args=[listener.address, *args], **keys).start()
            with listener.accept() as connection:
                yield connection, debugger
            assert debugger.finish() == 0, debugger.output("stderr")
        finally:
            debugger.close()


@contextmanager
def on_one_core() -> Iterator[None]:
    """Virtual cores differ in speed, and jobs that take turns must not each keep to their own."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def ask(connection: Connection, request: object) -> Any:
    connection.send(request)
    return connection.recv()


def cpu_seconds(pid: int) -> float:
    """By the clock that `clock_getcpuclockid` names on Linux. psutil only counts in 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


def spread(samples: Sequence[float], digits: int = 2) -> str:
    """The median, then the quartiles."""
    low, median, high = statistics.quantiles(samples, n=4)
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
