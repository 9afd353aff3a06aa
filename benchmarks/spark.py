"""What flowdap adds to a Spark query whose UDF does next to nothing, from plan to result."""

import statistics
from collections import defaultdict
from importlib.metadata import PackageNotFoundError, version

from benchmarks.harness import JobFile, ask, debugged_job, plain_job, print_table, spread

JOB = JobFile("spark_rows.py")
ROWS = 2_000_000
ROUNDS = 22
WARM_UP_ROUNDS = 2
RESTARTS = 3  # Python's workers differ in speed too

# For each kind of UDF: its line, a condition that is never true, and one that is true once.
KINDS = {
    "@udf": ("row", "row == -1", "row == 5"),
    "@udf with Arrow": ("arrow", "row == -1", "row == 5"),
    "pandas_udf": ("batch", "row.iloc[0] == -1", "row.iloc[0] == 0"),
}
VARIANTS = {"no breakpoint": False, "condition on the row": True}

_Seconds = dict[tuple[str, str], list[tuple[float, float]]]
"""By kind and variant: each debugged run, and the plain one beside it."""


def run(rows: int = ROWS, rounds: int = ROUNDS, restarts: int = RESTARTS) -> None:
    try:
        print(f"PySpark {version('pyspark')}, {rows:,} rows, two workers.\n")
    except PackageNotFoundError:
        print("PySpark is not installed.")
        return
    seconds: _Seconds = defaultdict(list)
    for _ in range(restarts):
        _measure(rows, rounds, seconds)

    def against_plain(kind: str, variant: str) -> str:
        return spread([own / plain for own, plain in seconds[kind, variant]])

    print_table(
        ("UDF", "plain, seconds", *(f"{each}, against plain" for each in VARIANTS)),
        (
            (
                kind,
                f"{statistics.median(plain for _, plain in seconds[kind, 'no breakpoint']):.2f}",
                *(against_plain(kind, each) for each in VARIANTS),
            )
            for kind in KINDS
        ),
    )


def _measure(rows: int, rounds: int, seconds: _Seconds) -> None:
    """Both jobs use one JVM, as one may compile to code that is a tenth faster than another's."""
    with plain_job(JOB) as plain, debugged_job(JOB, env=plain.recv()) as (debugged, debugger):
        debugged.recv()
        for kind, (line, never, once) in KINDS.items():
            for variant, has_breakpoint in VARIANTS.items():
                # The warm-up also takes the one-off cost of compiling a breakpoint in or out.
                debugger.break_at(JOB, *[line] * has_breakpoint, condition=never)
                for turn in range(-WARM_UP_ROUNDS, rounds):
                    jobs = [debugged, plain][:: 1 if turn % 2 else -1]
                    answers = {job: ask(job, (kind, rows)) for job in jobs}
                    (own, total), (base, expected) = answers[debugged], answers[plain]
                    assert total == expected, "flowdap changed the output"
                    if turn >= 0:
                        seconds[kind, variant].append((own, base))

            debugger.break_at(JOB, line, condition=once)  # the debugger was really there
            debugged.send((kind, 100))
            debugger.stop().resume()
            debugged.recv()
