"""Workers by the thousand, forked as cheaply as can be."""

import gc
import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path

from one_udf import work

from flowdap import udfs
from flowdap.agent import control, tracing
from flowdap.agent.agent import Agent

UDF = udfs.declare(work)


class NoTracer:
    """A process has one trace function, and its first agent has that."""

    follow = watch = catch = staticmethod(lambda _: None)


def fork(task, *args):
    if not (pid := os.fork()):
        task(*args)
        os._exit(0)
    return pid


def serve(agent, have_begun, leave):
    path, own = work.__code__.co_filename, {}
    exec(agent.adopt(compile(Path(path).read_text(), path, "exec")), own)
    gate = agent.wrap(own["work"], UDF)
    gate(0)
    have_begun.wait()
    os.read(leave, 1)
    gate(1)


def host(count, ready, leave, keep):
    """Each agent has its own connection, control thread, worker thread and copy of the UDF."""
    os.close(keep)
    tracing.create = lambda _: NoTracer()
    # Idle agents send nothing. But to wake them all, and have them wrest the GIL from each other,
    # would fill the few cores that they share here.
    control.REPORT_SECONDS = 60
    sys.setswitchinterval(1)
    lodgers = [Agent(os.environ["FLOWDAP_RUN"]) for _ in range(count - 1)]
    for each in lodgers:
        each.testament.close()  # a process has one black box
    have_begun = threading.Barrier(count + 1)
    agents = udfs.debugger, *lodgers
    threads = [threading.Thread(target=serve, args=[each, have_begun, leave]) for each in agents]
    for each in threads:
        each.start()
    have_begun.wait()
    gc.freeze()  # or each would find the others' functions, and probe those too
    os.write(ready, b".")
    for each in threads:
        each.join()


def crowd(count, to_a_process):
    (leave, keep), (hear, ready) = os.pipe(), os.pipe()
    pids = [fork(host, to_a_process, ready, leave, keep) for _ in range(count // to_a_process)]
    for _ in pids:
        os.read(hear, 1)
    connection.send("gathered")
    connection.recv()
    os.close(keep)  # each runs one more row, and leaves
    for pid in pids:
        os.waitpid(pid, 0)


def churn(count):
    """Three at a time."""
    gate = udfs.gated(work, UDF)
    gate(0)  # or each would import what a first row needs
    for n in range(count):
        fork(gate, 0)
        if n >= 2:
            os.wait()
    os.wait()
    os.wait()


def rows(count):
    gate = udfs.gated(work, UDF)
    for n in range(count):
        gate(n)


with suppress(EOFError), Client(sys.argv[1]) as connection:
    while True:
        name, *args = connection.recv()
        connection.send(globals()[name](*args))
