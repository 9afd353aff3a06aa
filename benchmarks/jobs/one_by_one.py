"""Submits each row as a task, to a UDF that does nothing. Answers with the seconds for each."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Client

TASKS = 2000


def identify(row):
    return row["id"]


if __name__ == "__main__":
    pools = {
        "ProcessPoolExecutor": ProcessPoolExecutor(1, multiprocessing.get_context("fork")),
        "ThreadPoolExecutor": ThreadPoolExecutor(1),
    }
    pools["ProcessPoolExecutor"].submit(
        int
    ).result()  # forks before there is a connection to inherit
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        while pool := pools[connection.recv()]:
            start = time.perf_counter()
            futures = [pool.submit(identify, {"id": n}) for n in range(TASKS)]
            assert [each.result() for each in futures] == list(range(TASKS))
            connection.send((time.perf_counter() - start) / TASKS)
