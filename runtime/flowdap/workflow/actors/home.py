"""On a Ray of the run's own, workers get the driver's import path and its standard streams.

Ray relays what workers print late, and leaves out lines that repeat. The last would be lost
altogether, since the cluster ends with the run.
"""

import os
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

_STREAMS = {1: "stdout", 2: "stderr"}


class Home(NamedTuple):
    path: list[str]
    door: str
    """A Unix socket that hands out the streams."""

    def move_in(self) -> None:
        sys.path[:] = dict.fromkeys([*self.path, *sys.path])
        with socket.socket(socket.AF_UNIX) as door:
            door.connect(self.door)
            _, descriptors, _, _ = socket.recv_fds(door, 1, len(_STREAMS))
        for (number, name), descriptor in zip(_STREAMS.items(), descriptors, strict=False):
            os.dup2(descriptor, number)
            os.close(descriptor)
            lines = open(number, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
            setattr(sys, name, lines)


@contextmanager
def opened() -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as private, socket.socket(socket.AF_UNIX) as door:
        door.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        door.bind(address := os.path.join(private, "s"))
        door.listen()
        porter = threading.Thread(target=_serve, args=(door,), name="flowdap streams", daemon=True)
        porter.start()
        try:
            yield Home([os.path.abspath(each) for each in sys.path], address)
        finally:
            door.shutdown(socket.SHUT_RDWR)
            porter.join()


def _serve(door: socket.socket) -> None:
    with suppress(OSError):
        while True:
            with door.accept()[0] as worker, suppress(OSError):  # the driver may have no streams
                socket.send_fds(worker, [b"."], list(_STREAMS))
