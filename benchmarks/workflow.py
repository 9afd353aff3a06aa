"""Undebugged, a `Workflow` with one map against a chunked `multiprocessing.Pool`.

Both run in one driver, so they fork the same heap, and both pay for starting their workers.
"""

from collections import defaultdict
from multiprocessing.connection import Connection

from benchmarks.harness import JobFile, ask, on_one_core, plain_job, print_table, spread

JOB = JobFile("one_map.py")
RESTARTS = 3  # each process has its own memory layout
ROUNDS = 2

SOURCES = {
    "a list of nested rows": "listed",
    "a generator of flat rows": "flat",
    "a generator of nested rows": "nested",
}
UDFS = {
    "returns a field": "one_field",
    "returns the row": "whole_row",
    "loops 160 times": "looping",
}
POOLS = {"a Pool": "by_pool", "a Pool that never spins": "by_calm_pool"}
ENGINES = *POOLS.values(), "by_workflow"


def one_round(job: Connection, udf: str) -> dict[str, list[float]]:
    """Each engine's CPU time, twice. The order ABCCBA cancels a drift in the machine's speed."""
    seconds, outputs = defaultdict(list), set()
    for engine in *ENGINES, *reversed(ENGINES):
        spent, output = ask(job, (engine, udf))
        seconds[engine].append(spent)
        outputs.add(output)
    assert len(outputs) == 1, "the engines disagree"
    return seconds


@on_one_core()
def run() -> None:
    ratios, noise = defaultdict(list), []
    for source in [*SOURCES.values()] * RESTARTS:
        with plain_job(JOB, source) as job:
            for udf in [*UDFS.values()] * ROUNDS:
                seconds = one_round(job, udf)
                for pool in POOLS.values():
                    ratio = sum(seconds["by_workflow"]) / sum(seconds[pool])
                    ratios[pool, source, udf].append(ratio)
                noise.append(seconds["by_pool"][1] / seconds["by_pool"][0])
    print(f"One turn of a Pool against another: {spread(noise)}.")
    for title, pool in POOLS.items():
        print()
        print_table(
            [f"CPU time against {title}", *UDFS],
            (
                [name, *(spread(ratios[pool, source, udf]) for udf in UDFS.values())]
                for name, source in SOURCES.items()
            ),
        )
