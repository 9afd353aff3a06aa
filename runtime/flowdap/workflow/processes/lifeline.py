"""Ends a worker when its driver dies, by a pipe that only the driver can write to."""

import fcntl
import os
import signal
import sys
import threading
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from weakref import WeakSet

_drivers_ends: WeakSet[Connection] = WeakSet()


def _let_go() -> None:
    for end in _drivers_ends:
        end.close()


os.register_at_fork(after_in_child=_let_go)


def create() -> tuple[Connection, Connection]:
    """The worker's end, and the end that the driver must keep open."""
    workers_end, drivers_end = Pipe(duplex=False)
    _drivers_ends.add(drivers_end)
    return workers_end, drivers_end


def hang_on(line: Connection) -> None:
    """Has this process killed once the other end closes."""
    if sys.platform == "linux":
        # The kernel does it, so it also works on a UDF that never releases the GIL.
        fcntl.fcntl(line, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(line, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(line, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=_exit_after, args=(line,), name="flowdap lifeline", daemon=True).start()


def _exit_after(line: Connection) -> None:
    line.poll(None)
    os._exit(1)
