"""Rounds of UDFs of about 10 µs, which reach for files, variables or audited built-ins."""

import copy
import os
import sys
import tempfile
import time
from multiprocessing import Pool
from multiprocessing.connection import Client

ROWS = 5000
NESTED = {"tags": [1, 2, {"depth": 3}], "text": "words"}


def work(steps):
    total = 0
    for step in range(steps):
        total += step * step % 7
    return total


def computes(row):
    return work(250)


def copies(row):
    return len(copy.deepcopy(NESTED)) + work(100)


def gets_a_variable(row):
    return bool(os.getenv("NOT_SET")) + work(240)


def indexes_a_variable(row):
    return bool(os.environ["PATH"]) + work(240)


def opens_a_file(row):
    with open(__file__, "rb") as file:
        return len(file.read(10)) + work(100)


def opens_new_files(row):
    with open(row, "rb") as file:
        return len(file.read(10)) + work(100)


if __name__ == "__main__":
    with Client(sys.argv[1]) as bench, tempfile.TemporaryDirectory() as folder, Pool(1) as pool:
        paths = [os.path.join(folder, str(n)) for n in range(ROWS)]
        pool.map(os.mknod, paths)
        while name := bench.recv():
            began = pool.apply(time.process_time)
            pool.map(globals()[name], paths, chunksize=ROWS)
            bench.send((pool.apply(time.process_time) - began) / ROWS)
