"""What flowdap adds to a Spark query whose UDF does next to nothing, from plan to result."""

import statistics
from collections import defaultdict
from importlib.metadata import PackageNotFoundError, version

from benchmarks.harness import JobFile, ask, debugged_job, plain_job, print_table, spread

JOB = JobFile("spark_rows.py")
ROWS = 2_000_000
ROUNDS = 6
WARM_UP_ROUNDS = 1
RESTARTS = 1

# For each kind of UDF: its line, a condition that is never true, and one that is true once.
KINDS = {
    "@udf": ("row", "row == -1", "row == 5"),
    "@udf with Arrow": ("row", "row == -1", "row == 5"),
    "pandas_udf": ("batch", "row.iloc[0] == -1", "row.iloc[0] == 0"),
}
VARIANTS = ("plain", "no breakpoint", "condition on the row")


def run(rows: int = ROWS, rounds: int = ROUNDS, restarts: int = RESTARTS) -> None:
    try:
        print(f"PySpark {version('pyspark')}, {rows:,} rows, two workers.\n")
    except PackageNotFoundError:
        print("PySpark is not installed.")
        return
    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(restarts):
        _measure(rows, rounds, seconds)

    def against_plain(kind: str, variant: str) -> str:
        pairs = zip(seconds[kind, variant], seconds[kind, "plain"], strict=True)
        return spread([own / plain for own, plain in pairs])

    print_table(
        ("UDF", "plain, seconds", *(f"{each}, against plain" for each in VARIANTS[1:])),
        (
            (
                kind,
                f"{statistics.median(seconds[kind, 'plain']):.2f}",
                *(against_plain(kind, each) for each in VARIANTS[1:]),
            )
            for kind in KINDS
        ),
    )


def _measure(rows: int, rounds: int, seconds: dict[tuple[str, str], list[float]]) -> None:
    with plain_job(JOB) as plain, debugged_job(JOB) as (debugged, debugger):
        for kind, (line, never, once) in KINDS.items():
            for turn in range(-WARM_UP_ROUNDS, rounds):
                totals = set()
                for variant in VARIANTS[:: 1 if turn % 2 else -1]:
                    debugger.break_at(JOB, *[line] * (variant == VARIANTS[2]), condition=never)
                    took, total = ask(plain if variant == "plain" else debugged, (kind, rows))
                    totals.add(total)
                    if turn >= 0:
                        seconds[kind, variant].append(took)
                assert len(totals) == 1, "flowdap changed the output"

            debugger.break_at(JOB, line, condition=once)  # the debugger was really there
            debugged.send((kind, 100))
            debugger.stop().resume()
            debugged.recv()
