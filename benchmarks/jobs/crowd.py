"""Workers by the thousand, forked as cheaply as can be."""

import gc
import itertools
import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Pipe
from pathlib import Path
from queue import Queue

from one_udf import work

from flowdap import udfs
from flowdap.agent import control
from flowdap.agent.agent import Agent

UDF = udfs.declare(work)


class HostsTracer:
    """Line events belong to a whole process. Its first agent switches them, for all five."""

    follow = watch = catch = prepare = staticmethod(lambda *_: None)
    post = staticmethod(lambda _: True)


def lodger():
    """One more agent in this process, which has one tracer and one black box."""
    agent = Agent(os.environ["FLOWDAP_RUN"])
    agent._tracer = agent.traffic._tracer = HostsTracer()
    agent.testament.close()
    return agent


def fork(task, *args):
    if not (pid := os.fork()):
        task(*args)
        os._exit(0)
    return pid


def serve(agent, rows, done):
    path, own = work.__code__.co_filename, {}
    exec(agent.adopt(compile(Path(path).read_text(), path, "exec")), own)
    gate = agent.wrap(own["work"], UDF)
    while True:
        done.put(gate(rows.get()))


def host(count, driver):
    """Each agent has its own connection, control thread, worker thread and copy of the UDF."""
    sys.setswitchinterval(1)  # or they would wrest the GIL from each other
    has_idled, prepare = threading.Event(), udfs.debugger.prepare_for_breakpoints
    udfs.debugger.prepare_for_breakpoints = lambda: (prepare(), has_idled.set())
    agents = udfs.debugger, *(lodger() for _ in range(count - 1))
    inputs, done = {each: Queue() for each in agents}, Queue()
    for agent, rows in inputs.items():
        threading.Thread(target=serve, args=[agent, rows, done]).start()
    # Idle agents send nothing. But to go on waking them all would fill the few cores here.
    has_idled.wait()
    control.REPORT_SECONDS = 60
    for row in iter(driver.recv, None):
        for rows in inputs.values():
            rows.put(row)
            done.get()
        if row == 0:
            gc.freeze()  # or each would find the others' functions, and probe those too
        driver.send("done")


def crowd(count, to_a_process):
    """Gives every agent each row that it is sent, until None."""
    hosts = {}
    for _ in range(count // to_a_process):
        ours, theirs = Pipe()
        with theirs:
            hosts[fork(host, to_a_process, theirs)] = ours
    for row in itertools.chain([0], iter(connection.recv, None)):
        for each in hosts.values():
            each.send(row)
        connection.send([each.recv() for each in hosts.values()])
    for pid, each in hosts.items():
        each.send(None)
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
