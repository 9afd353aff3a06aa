"""What it costs to note what tasks touch, and how long the search for a cause takes."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import JobFile, ask, debugged_job, on_one_core, print_table, spread
from flowdap_adapter.recording import Recording, profile
from flowdap_adapter.recording.profile import Clues, Profile, Task, Touch, Worker
from flowdap_adapter.why.cast import Cast
from flowdap_adapter.why.inquiry import Inquiry
from flowdap_adapter.why.lineage import Lineage

JOB = JobFile("touching.py")
UDFS = "computes copies gets_a_variable indexes_a_variable opens_a_file opens_new_files"
ROUNDS = 31
TASKS = 1_000_000

# For task n, the tasks whose files it reads. Every task is an ancestor of the last.
SHAPES: dict[str, Callable[[int], list[int]]] = {
    "a chain": lambda n: [n - 1],
    "a binary tree": lambda n: [2 * n - TASKS - 1, 2 * n - TASKS],
}


def run() -> None:
    noting()
    print()
    searching()


def noting() -> None:
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        on_one_core(),
        debugged_job(JOB, timing="all") as (timed, _),
        debugged_job(JOB, record=f"{folder}/run") as (recorded, _),
    ):
        for udf in UDFS.split():
            pairs = [(ask(timed, udf), ask(recorded, udf)) for _ in range(ROUNDS)]
            took = spread([fast * 1e6 for fast, _ in pairs], 1)
            rows.append((udf.replace("_", " "), took, spread([b / a for a, b in pairs], 3)))
        for job in timed, recorded:
            job.send(None)
    print_table(("on every row, the UDF", "µs, timed", "recorded against timed"), rows)


def searching() -> None:
    rows = []
    for shape, parents in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, profile.FILE).write_bytes(profile.encode(list(planted(parents))))
            loading, loaded = cpu_seconds(Profile.of, Recording(Path(folder), {}, []))
        indexing, lineage = cpu_seconds(Lineage, loaded.touches, Cast(loaded))
        search, found = cpu_seconds(lineage.search, [TASKS])
        assert len({write.task for _, write, _ in found.writes()}) == TASKS - 1
        failure = {"udf": "step", "task": TASKS, "position": 1}
        whole, inquiry = cpu_seconds(Inquiry, loaded, [failure])
        assert inquiry.suspects
        rows.append((shape, *(f"{s:.2f}" for s in (loading, indexing, search, loading + whole))))
    print_table((f"{TASKS:,} tasks in", "loading, s", "indexing", "search", "all of why"), rows)


def planted(parents: Callable[[int], list[int]]) -> Iterator[profile.Entry]:
    yield from (Worker(n, 4000 + n, None) for n in range(1000))
    for n in range(1, TASKS + 1):
        yield Task(n, "step", n % 1000, n, n, n + 1, n + 1, 1, 0, 1, 1, 1, 0)
        yield from (Touch(n, n, "file", f"/data/{e}", "read") for e in parents(n) if e > 0)
        yield Touch(n, n + 0.5, "file", f"/data/{n}", "wrote")
    yield Clues(TASKS, TASKS, 1, [("file", f"/data/{e}", "read") for e in parents(TASKS)], [])


def cpu_seconds(function: Callable[..., Any], *args: object) -> tuple[float, Any]:
    began = time.process_time()
    result = function(*args)
    return time.process_time() - began, result
