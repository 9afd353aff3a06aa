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

import tracers

from flowdap import Workflow, udfs
from flowdap.workflow import builder, encoding, sources
from flowdap.workflow.processes import crew

HIRE = crew.hire

switched_off = set()
"""The parts that the agent has asked for in this process, and has been denied."""


def without_pull_up():
    from flowdap.probes import pullup

    pullup.plan = lambda *_, **__: switched_off.add("no pull-up")


def without_inlining():
    """A probe then calls the agent, which evaluates the condition in the frame."""
    from flowdap.probes import pullup
    from flowdap.probes.emitter import Emitter

    pullup._Planner.is_cheap_in_place = lambda *_: False
    Emitter._inline = lambda *_: switched_off.add("no inlining")


def without_gate():
    udfs.gated = lambda function, _: switched_off.add("no gate") or function


def without_checks():
    """The gate then takes it on trust that a row needs no saving for a retry."""
    from flowdap.agent import planner

    planner.quick_saver = lambda *_: switched_off.add("no checks") or ("True", "")


SWITCHES = {
    "no pull-up": without_pull_up,
    "no inlining": without_inlining,
    "no gate": without_gate,
    "no checks": without_checks,
}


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
    if variant in SWITCHES:
        SWITCHES[variant]()
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        connection.send(os.getpid())
        while True:
            serve(connection, variant)
