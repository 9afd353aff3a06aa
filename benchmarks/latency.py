"""How long the user waits, from a client's side."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness import JobFile, ask, debugged_job, print_table, spread

JOB = JobFile("scoring.py")
ROUNDS = 10
RESTARTS = 7


def run() -> None:
    milliseconds = defaultdict(list)

    @contextmanager
    def timing(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        milliseconds[name].append((time.perf_counter() - start) * 1000)

    for _ in range(RESTARTS):
        with debugged_job(JOB) as (connection, debugger):
            ask(connection, 1)
            debugger.break_at(JOB, "loop", condition="step == 0")
            for stops_so_far in range(ROUNDS):
                with timing("a later stop" if stops_so_far else "a worker's first stop"):
                    connection.send(1)
                    stop = debugger.stop()
                with timing("a step"):
                    stop = stop.step()
                assert stop.frames
                with timing("an evaluation"):
                    assert stop["weight + 1"] == "1"
                stop.resume()
                connection.recv()
    print_table(("wait for", "ms"), ((name, spread(ms, 1)) for name, ms in milliseconds.items()))
