"""A log point that every row passes."""

from collections.abc import Iterator

from benchmarks.harness import ask, print_table
from benchmarks.scale import UDF, crowd_job, megabytes

ROWS = 100_000, 900_000


def run() -> None:
    print_table(("rows at a log point", "printed", "worker, MB", "coordinator, MB"), _flood())


def _flood() -> Iterator[tuple[str, ...]]:
    with crowd_job() as (connection, debugger, coordinator, driver):
        debugger.break_at(UDF, "work", logMessage="row {n}")
        total = 0
        for count in ROWS:
            ask(connection, ("rows", count))
            total += count
            debugger.request("flowdap/graph")  # answered after all that the driver has sent
            printed = debugger.output("console").count("row ")
            yield f"{total:,}", f"{printed:,}", megabytes(driver), megabytes(coordinator)
