"""Answers with the seconds from starting a worker to its first result."""

import multiprocessing
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Client


def double(row):
    return row * 2


if __name__ == "__main__" and sys.argv[1:]:
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        while True:
            context = multiprocessing.get_context(connection.recv())
            start = time.perf_counter()
            with context.Pool(1) as pool:
                pool.apply(double, [1])
                seconds = time.perf_counter() - start
            connection.send(seconds)
