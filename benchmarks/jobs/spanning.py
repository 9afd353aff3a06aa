"""Two UDFs of about 1 ms, with some that do nothing between.

It answers with the whole job's CPU time in units of the UDFs' own loops, which takes the machine's
changing speed out of the figure.
"""

import resource
import sys
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Client

from flowdap import Workflow

WORDS = [f"word{n:03}" for n in range(1000)]  # ten bytes each in a pickle


def work():
    began, total = time.thread_time(), 0
    for step in range(24_000):
        total += step % 7
    return time.thread_time() - began


def sentiment(words, row):
    tokens = WORDS[:words]
    return row, work(), len(tokens)  # @upstream


def between(row):
    return row


def tagger(words, row):
    tokens = WORDS[:words]
    return row[0] + len(tokens), row[1] + work()  # @downstream


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def run(rows, words, operators):
    stream = Workflow().source(range(rows)).map(partial(sentiment, words))
    for _ in range(operators):
        stream = stream.map(between)
    before = cpu_seconds()
    output = stream.map(partial(tagger, words), name="tagger").collect()
    seconds, (results, loops) = cpu_seconds() - before, zip(*output, strict=True)
    return seconds / sum(loops), results


if __name__ == "__main__":
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        while True:
            connection.send(run(*connection.recv()))
