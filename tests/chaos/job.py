"""Runs round after round until it is told to end, and notes each. The test edits a copy of this."""

import faulthandler
import json
import multiprocessing
import os
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import gates

import flowdap

ROWS = 8

faulthandler.register(signal.SIGUSR1, open("stacks", "a"))  # noqa: SIM115


def square(n):
    return n * n  # @helper


def first(row):
    row["total"] += 1  # a retry that did not undo this would count twice
    for _ in range(2):
        row["total"] += square(row["n"])  # @loop
    time.sleep(0.001)
    row["versions"] = [0]  # @first
    return row


def second(row):
    versions = [*row["versions"], 0]  # @second
    return row["n"], row["total"], min(versions)


def on_pool(pool, rows):
    return list(pool.map(second, list(pool.map(first, rows, chunksize=2))))


def on_workflow(_, rows):
    return flowdap.Workflow("chaos").source(rows).map(first, workers=2).map(second).collect()


ENGINES = {
    "pool": (lambda: multiprocessing.Pool(2), on_pool),
    "executor": (lambda: ProcessPoolExecutor(2), on_pool),
    "threads": (lambda: ThreadPoolExecutor(2), on_pool),
    "workflow": (lambda: None, on_workflow),
}


def main(engine, start_method):
    flowdap.enable()
    multiprocessing.set_start_method(start_method)
    start_pool, run = ENGINES[engine]
    pool, is_last = start_pool(), False
    with open("rounds", "w", buffering=1) as rounds:
        print(os.getpid(), file=rounds)
        while not is_last:
            is_last, applied = gates.is_open("enough"), int(Path("applied").read_text())
            rows = [{"n": n, "total": 0} for n in range(ROWS)]  # @driver
            try:
                outcome = sorted(run(pool, rows))
            except Exception as error:
                outcome, pool, is_last = repr(error), start_pool(), False
            print(json.dumps([applied, outcome, is_last]), file=rounds)
            time.sleep(0.01)
    if engine == "pool":
        pool.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
