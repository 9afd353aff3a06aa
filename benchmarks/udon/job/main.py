"""Runs one workload after another, each as a `Workflow` that stays up and takes turns on request.

The engine is changed at its two ends, alike for every variant: a source sends a turn's rows with
no lingering, and the driver adds up the hashes of the output in place of keeping it.
"""

import gc
import multiprocessing
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from itertools import cycle, islice
from multiprocessing.connection import Client

import switches
import tracers

from flowdap import Workflow
from flowdap.workflow import builder, encoding, sources
from flowdap.workflow.processes import crew

HIRE = crew.hire


class Portions(sources.Source):
    """Its rows come as lists."""

    def pour(self, out):
        yield from map(out.extend, self._rows)
        out.close()


class Output:
    """Every workload gives one row for each that it takes."""

    def __init__(self):
        self.expect(0)

    def expect(self, count):
        self._missing, self._digest, self._is_whole = count, 0, threading.Event()

    def take(self, payload):
        rows = encoding.decode(payload)
        self._digest += sum(map(hash, rows))
        self._missing -= len(rows)
        if not self._missing:
            self._is_whole.set()

    def digest(self):
        self._is_whole.wait()
        return self._digest


def turns(connection, rows, output):
    """A request is a number of rows, or the rows themselves. None ends the run."""
    yield []  # so that a join's other source is read
    endless = cycle(rows)
    while request := connection.recv():
        portion = list(islice(endless, request)) if isinstance(request, int) else request
        output.expect(len(portion))
        yield portion
        connection.send(output.digest())


def serve(connection, variant):
    name, rows, line, condition = connection.recv()
    workload, flow, output = import_module(name), Workflow(name), Output()
    if variant in tracers.TRACERS:
        tracers.install(variant, connection, workload.__file__, line, condition)
    gc.collect()  # or one would fall due during the run, in some jobs and not in others
    connection.send("loaded")
    workers = connection.recv()
    crew.hire = lambda plan, _, on_failure: HIRE(plan, output.take, on_failure)
    workload.build(flow.source(turns(connection, rows, output)), flow.source, workers).collect()
    connection.send("ended")


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    builder.Source = Portions
    variant = "".join(sys.argv[2:])
    switches.switch_off(variant)
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        connection.send(os.getpid())
        while True:
            serve(connection, variant)
