"""A worker process, from start to exit."""

import os
import signal
from functools import partial
from multiprocessing.connection import Connection
from typing import NoReturn

from flowdap.workflow.errors import explain
from flowdap.workflow.operators import Operator
from flowdap.workflow.processes import lifeline
from flowdap.workflow.processes.links import Endpoint, receive
from flowdap.workflow.processes.wiring import Ports
from flowdap.workflow.shift import Shift, tidy_up
from flowdap.workflow.shipping import unpack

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
            operator = unpack(control.read())
        shift = Shift(operator, ports.sender(), on_error=fail)
        for port, payload in receive(ports.inlets):
            shift.take(port, payload)
        shift.finish()
        tidy_up()
        control.socket.sendall(DONE)
    except BaseException as error:
        fail(error)


def _fail(control: Endpoint, error: BaseException) -> NoReturn:
    try:
        control.socket.sendall(FAILED + explain(error).encode(errors="backslashreplace"))
        tidy_up()
    finally:
        os._exit(1)  # a normal exit would wait for the user's threads
