"""Sections 7.2 to 7.4 of the Udon paper: a breakpoint that never fires, on five workloads.

For a longer run, or a plot, see `python -m benchmarks.udon --help`.
"""

import os
import statistics
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import on_one_core, print_table, spread
from benchmarks.udon import experiments
from benchmarks.udon.experiments import PLAIN, ROWS_PER_WORKER, TRACERS, Table, new_table
from benchmarks.udon.workloads import WORKLOADS

MINUTES = 6.5
LEAST_RESTARTS = 3
"""Quartiles need as many."""

ENVIRONMENT = {
    "PYTHONPATH": str(Path(__file__).parents[1] / "jobs"),
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",
    # Left to adapt these, glibc has some processes fault each image in anew, by luck of layout.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 24),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
}

LEGEND = """\
Steady-state CPU time against plain Python, as the median and quartiles of {restarts} restarts
({few} for pdb, debugpy and the last two tables). All variants gave the same output, and each
debugger stopped on a last row that made its condition true.

- plain again: a second undebugged job, which shows the noise.
- idle: flowdap with no breakpoint.
- probes only: the condition is compiled into its line, and never pulled up (optimization 1).
- pull-up only: it is tested once, before the call (optimization 2). Only a row that is not ruled
  out runs the probe, which here calls the agent to evaluate it. So while the condition is false,
  this runs the same code as the next.
- both: flowdap as it ships.
- pdb, debugpy: the same breakpoint, with the debugger in the UDF's worker alone.
"""


@on_one_core()
@patch.dict(os.environ, ENVIRONMENT)
def run(minutes: float = MINUTES, plot: Path | None = None) -> None:
    if plot:
        from benchmarks.udon.plot import draw  # if it fails, then before the wait

    deadline = time.monotonic() + minutes * 60
    by_workload, profile, by_rows, by_workers = (new_table() for _ in range(4))
    # Most of the time goes to the table that has to tell one percent from three.
    few = max(LEAST_RESTARTS, int(minutes / 3))
    restarts, longest = 0, 0.0
    while restarts < few or time.monotonic() + longest < deadline:
        restarts += 1
        # Jobs that are compared must hash alike, for their digests and for their dicts' speed.
        os.environ["PYTHONHASHSEED"] = str(restarts)
        began = time.monotonic()
        experiments.workloads(by_workload, profile)
        longest = max(longest, time.monotonic() - began)
        if restarts <= few:
            experiments.tracers(by_workload)
            experiments.scaling(by_rows, by_workers)

    print(LEGEND.format(restarts=restarts, few=few))
    print_table(("workload", "condition"), ((w.title, f"`{w.condition}`") for w in WORKLOADS))
    print()
    show(by_workload, "workload", "plain, µs a row")
    print("\nThe µs that each part adds to a row, as the parts are switched on one by one.\n")
    show(profile, "workload", "plain, µs a row")
    print("\nQuery 6 with one worker. The seconds and the last column count from the launch.\n")
    show(by_rows, "rows", "plain, seconds")
    print(f"\nQuery 6 with {ROWS_PER_WORKER:,} rows for each worker, all on one core.\n")
    show(by_workers, "workers", "plain, seconds")
    if plot:
        draw(by_workload, plot)


def show(table: Table, subject: str, baseline: str) -> None:
    def cell(column: str, samples: list[float]) -> str:
        if column == PLAIN:
            return f"{statistics.median(samples):.2f}"
        return spread(samples, 2 if column in TRACERS else 3)

    _, *columns = next(iter(table.values()))
    rows = ((title, *map(cell, cells, cells.values())) for title, cells in table.items())
    print_table((subject, baseline, *columns), rows)
