"""A Workflow of one UDF of about 0.5 µs. Answers with the CPU time per row."""

import multiprocessing
import os
import resource
import sys
from contextlib import suppress
from multiprocessing.connection import Client

from switches import switch_off

from flowdap import Workflow


def score(row):
    weight = row["weight"]
    total = 0
    for step in range(5):
        total += step * weight % 7  # @loop
    return total


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")  # only children's CPU time is counted
    switch_off(os.environ.get("SWITCH_OFF"))
    rows = [{"id": n, "weight": n % 13, "tags": ["new"]} for n in range(200_000)]
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        while True:
            count, before = connection.recv(), cpu_seconds()
            scores = Workflow().source(rows[:count]).map(score).collect()
            connection.send(((cpu_seconds() - before) / count, scores[:100]))
