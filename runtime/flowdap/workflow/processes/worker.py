"""A worker process, from start to exit."""

import os
import signal
import sys
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import NoReturn

from flowdap import udfs
from flowdap.workflow.errors import explain
from flowdap.workflow.operators import Batches, Operator
from flowdap.workflow.outbox import Outbox
from flowdap.workflow.processes import lifeline
from flowdap.workflow.processes.links import Endpoint, receive
from flowdap.workflow.processes.wiring import Ports
from flowdap.workflow.trail import Trail

# What a worker tells the supervisor: STARTED, then DONE, or FAILED and the reason as text.
STARTED, DONE, FAILED = b"S", b"D", b"F"


def main(operator: Operator | None, ports: Ports, control: Endpoint, line: Connection) -> None:
    """Runs `operator` or, given none, the one that arrives on `control`."""
    # Ctrl-C reaches the whole process group, and is the driver's to act on. SIG_IGN would be
    # inherited by the programs that a UDF runs.
    signal.signal(signal.SIGINT, lambda *_: None)
    lifeline.hang_on(line)
    fail = partial(_fail, control)
    try:
        control.socket.sendall(STARTED)
        if operator is None:
            from flowdap.workflow.processes.shipping import unpack  # cloudpickle is slow to import

            operator = unpack(control.read())
        out = Outbox(ports.sender(), on_error=fail)
        operator.run(_flushing(receive(ports.inlets, Trail(operator)), out), out)
        out.close()
        udfs.flush()
        control.socket.sendall(DONE)
    except BaseException as error:
        fail(error)


def _flushing(batches: Batches, out: Outbox) -> Batches:
    """Takes no new input until the output has found room, which keeps every queue bounded."""
    for batch in batches:
        yield batch
        out.flush()


def _fail(control: Endpoint, error: BaseException) -> NoReturn:
    try:
        control.socket.sendall(FAILED + explain(error).encode(errors="backslashreplace"))
        udfs.flush()
        for stream in sys.stdout, sys.stderr:
            with suppress(Exception):
                stream.flush()
    finally:
        os._exit(1)  # a normal exit would wait for the user's threads
