"""One map, by a chunked pool or by a `Workflow`. Each turn starts its workers and ends them."""

import gc
import multiprocessing
import resource
import sys
from contextlib import suppress
from multiprocessing.connection import Client
from multiprocessing.pool import Pool

from flowdap import Workflow

ROWS = 100_000
WORKERS = 2
CHUNK = 1000


def flat():
    for n in range(ROWS):
        yield {"id": n, "text": f"row {n} of many", "score": n / 7, "lang": "en"}


def nested():
    for n in range(ROWS):
        user = {"id": n % 1000, "name": f"user {n % 1000}", "place": {"x": n / 7, "y": n / 9}}
        yield {"id": n, "text": f"row {n} of many", "user": user, "tags": ["data", str(n % 10)]}


def one_field(row):
    return row["id"] + len(row["text"])


def whole_row(row):
    return row


def looping(row):
    total = 0
    for n in range(160):
        total += n * row["id"] % 7
    return total


class CalmPool(Pool):
    """In a `Pool`, the thread that replaces dead workers spins while any result is unread."""

    def _get_sentinels(self):
        return [self._change_notifier._reader]


def by_pool(rows, udf, kind=Pool):
    with kind(WORKERS) as pool:
        return list(pool.imap_unordered(udf, rows(), CHUNK))


def by_calm_pool(rows, udf):
    return by_pool(rows, udf, CalmPool)


def by_workflow(rows, udf):
    return Workflow().source(rows).map(udf, workers=WORKERS).collect()


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def turn(engine, rows, udf):
    gc.collect()  # or a full collection would fall due in some turns and not in others
    before = cpu_seconds()
    results = engine(rows, udf)
    seconds = cpu_seconds() - before
    numbers = (each["id"] for each in results) if udf is whole_row else results
    return seconds, (len(results), sum(numbers))


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")  # only children's CPU time is counted
    address, source = sys.argv[1:]
    listed = list(nested()) if source == "listed" else None
    rows = (lambda: listed) if listed else globals()[source]
    for engine in by_pool, by_workflow:
        engine(lambda: [1], str)  # imports
    with Client(address) as connection, suppress(EOFError):
        while True:
            engine, udf = map(globals().get, connection.recv())
            connection.send(turn(engine, rows, udf))
