"""Undebugged, a `Workflow` with one map against a chunked `multiprocessing.Pool`."""

import multiprocessing
import resource
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from benchmarks.harness import print_table, spread
from flowdap import Workflow

ROWS = 50_000
TURNS = 7
WORKERS = 2
CHUNK = 1000

Row = dict[str, Any]
Rows = Callable[[], Iterable[Row]]
Udf = Callable[[Row], object]


def flat() -> Iterator[Row]:
    for n in range(ROWS):
        yield {"id": n, "text": f"row {n} of many", "score": n / 7, "lang": "en"}


def nested() -> Iterator[Row]:
    for n in range(ROWS):
        user = {"id": n % 1000, "name": f"user {n % 1000}", "place": {"x": n / 7, "y": n / 9}}
        yield {"id": n, "text": f"row {n} of many", "user": user, "tags": ["data", str(n % 10)]}


def one_field(row: Row) -> object:
    return row["id"] + len(row["text"])


def whole_row(row: Row) -> object:
    return row


def looping(row: Row) -> object:
    total = 0
    for n in range(160):
        total += n * row["id"] % 7
    return total


def by_pool(rows: Rows, udf: Udf) -> list[object]:
    with multiprocessing.Pool(WORKERS) as pool:
        return list(pool.imap_unordered(udf, rows(), CHUNK))


def by_workflow(rows: Rows, udf: Udf) -> list[object]:
    return Workflow().source(rows).map(udf, workers=WORKERS).collect()


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def cost(engine: Callable[[Rows, Udf], list[object]], rows: Rows, udf: Udf) -> float:
    start = cpu_seconds()
    results = engine(rows, udf)
    seconds = cpu_seconds() - start
    assert len(results) == ROWS
    return seconds


def compare(rows: Rows, udf: Udf) -> str:
    return spread([cost(by_workflow, rows, udf) / cost(by_pool, rows, udf) for _ in range(TURNS)])


def run() -> None:
    multiprocessing.set_start_method("fork", force=True)  # only children's CPU time is counted
    cost(by_workflow, flat, one_field)  # imports
    listed = list(nested())
    sources: dict[str, Rows] = {
        "a list of nested rows": lambda: listed,
        "a generator of flat rows": flat,
        "a generator of nested rows": nested,
    }
    print_table(
        ["CPU time against a Pool", "returns a field", "returns the row", "loops 160 times"],
        (
            [name, *(compare(rows, udf) for udf in (one_field, whole_row, looping))]
            for name, rows in sources.items()
        ),
    )
