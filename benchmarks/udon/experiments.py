"""Each experiment starts its jobs afresh, and adds one sample to each cell of its table."""

import random
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import pairwise

from benchmarks.udon.variants import VARIANTS, Job
from benchmarks.udon.workloads import QUERY_6, WORKLOADS, Workload

PLAIN, CONTROL, BOTH = "plain", "plain again", "both"
FLOWDAP = "idle", "probes only", "pull-up only", BOTH
PARTS = {
    "no gate": "the agent, with no gate",
    "no checks": "the gate's loop",
    "idle": "its checks of the row",
    BOTH: "the condition",
}
"""Each variant has one part more than the one before."""
TRACERS = "pdb", "debugpy"

WARM_UP = 2
"""So many turns are left out of a steady state."""
TURNS = 26
TURNS_WHEN_TRACED = 5
ROW_COUNTS = 200_000, 400_000, 800_000, 1_600_000
WORKER_COUNTS = 1, 2, 4, 8
ROWS_PER_WORKER = 100_000

Table = defaultdict[str, defaultdict[str, list[float]]]
"""Samples, by row and column."""
Turns = Mapping[str, list[float]]
"""The CPU time of each turn, by variant."""


def new_table() -> Table:
    return defaultdict(lambda: defaultdict(list))


def workloads(table: Table, profile: Table) -> None:
    """Section 7.3, and the µs that each part of flowdap adds to a row."""
    with started(*dict.fromkeys([PLAIN, CONTROL, *FLOWDAP, *PARTS])) as jobs:
        for workload in WORKLOADS:
            load(jobs, workload)
            turns = take_turns(jobs, TURNS, workload.turn)
            cells = table[workload.title]
            plain = statistics.median(turns[PLAIN]) / workload.turn * 1e6
            cells[PLAIN].append(plain)
            for name in CONTROL, *FLOWDAP:
                cells[name].append(steady_ratio(turns, name))
            profile[workload.title][PLAIN].append(plain)
            ratios = pairwise(steady_ratio(turns, name) for name in (PLAIN, *PARTS))
            for part, (without, with_it) in zip(PARTS.values(), ratios, strict=True):
                profile[workload.title][part].append((with_it - without) * plain)


def tracers(table: Table) -> None:
    """Section 7.2."""
    with started(PLAIN, *TRACERS) as jobs:
        for workload in WORKLOADS:
            load(jobs, workload)
            turns = take_turns(jobs, TURNS_WHEN_TRACED, workload.turn // 4)
            for name in TRACERS:
                table[workload.title][name].append(steady_ratio(turns, name))


def scaling(by_rows: Table, by_workers: Table) -> None:
    """Section 7.4. The smaller numbers of rows are the beginnings of the largest."""

    def note(cells: dict[str, list[float]], turns: Turns, whole: str, **spent: float) -> None:
        total = {name: spent.get(name, 0) + sum(turns[name]) for name in turns}
        cells[PLAIN].append(total[PLAIN])
        for name in CONTROL, BOTH:
            cells[name].append(steady_ratio(turns, name))
        cells[whole].append(total[BOTH] / total[PLAIN])

    with started(PLAIN, CONTROL, BOTH) as jobs:
        load(jobs, QUERY_6)
        launch = {name: job.cpu_so_far() for name, job in jobs.items()}
        turns = take_turns(jobs, max(ROW_COUNTS) // QUERY_6.turn, QUERY_6.turn)
        for rows in ROW_COUNTS:
            first = {name: each[: rows // QUERY_6.turn] for name, each in turns.items()}
            note(by_rows[f"{rows:,}"], first, "both, with the launch", **launch)
        for workers in WORKER_COUNTS:
            load(jobs, QUERY_6)
            count = ROWS_PER_WORKER * workers // QUERY_6.turn
            turns = take_turns(jobs, count, QUERY_6.turn, workers)
            note(by_workers[str(workers)], turns, "both, with the workers' start")


@contextmanager
def started(*variants: str) -> Iterator[dict[str, Job]]:
    with ExitStack() as stack:
        yield {name: stack.enter_context(VARIANTS[name]()) for name in shuffled(*variants)}


def load(jobs: Mapping[str, Job], workload: Workload) -> None:
    for job in jobs.values():
        job.load(workload)


def take_turns(jobs: Mapping[str, Job], count: int, rows: int, workers: int = 1) -> Turns:
    """Runs the loaded workload to its end, where each debugger has to stop once."""
    turns = defaultdict(list)
    for number in range(count):
        digests = {}
        for name in shuffled(*jobs):
            job = jobs[name]
            seconds, digests[name] = job.turn(rows) if number else job.first_turn(rows, workers)
            turns[name].append(seconds)
        require_equal(digests)
    require_equal({name: job.last_turn() for name, job in jobs.items()})
    return turns


def require_equal(digests: Mapping[str, int]) -> None:
    differing = [name for name, digest in digests.items() if digest != digests[PLAIN]]
    assert not differing, f"the output is not that of plain Python: {differing}"


def steady_ratio(turns: Turns, variant: str) -> float:
    """Turn by turn, as the machine may be half as fast for a few of them."""
    pairs = zip(turns[variant][WARM_UP:], turns[PLAIN][WARM_UP:], strict=True)
    return statistics.median(seconds / base for seconds, base in pairs)


def shuffled(*names: str) -> list[str]:
    return random.sample(names, len(names))
