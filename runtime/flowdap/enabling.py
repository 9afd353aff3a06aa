"""`flowdap.enable()`: makes a running process the driver of a live job."""

import json
import os
import subprocess
import sys
from typing import Literal

from flowdap import joining, origins, udfs
from flowdap.wire import handshake

ADAPTER = [sys.executable, "-P", "-m"]


def enable(
    record: str | os.PathLike[str] | None = None,
    on_error: Literal["stop", "fail", "skip"] = "fail",
    listen: str | None = None,
) -> None:
    """Lets `flowdap attach` debug this process and its workers. Until then nothing stops.

    The arguments are the options of `flowdap run`. In a job that is under flowdap already, and so
    in the workers that import the script again, it does nothing.
    """
    if on_error not in ("stop", "fail", "skip"):
        raise ValueError(f"on_error must be 'stop', 'fail' or 'skip', not {on_error!r}")
    if not isinstance(listen, str | None):
        raise TypeError(f"listen must be a string, as in '0.0.0.0:5678', not {listen!r}")
    if udfs.debugger is not None:
        return
    program = getattr(sys.modules["__main__"], "__file__", None)
    settings = {
        "on_error": on_error,
        "record": record and os.path.abspath(record),
        "program": program and os.path.abspath(program),
        "cwd": os.getcwd(),
        "python": sys.executable,
        "listen": listen,
    }
    # In a session of its own, it is out of Ctrl-C's reach.
    host = subprocess.run(
        [*ADAPTER, "flowdap_adapter.attach.host", json.dumps(settings)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    answer = json.loads(host.stdout or '{"error": "its coordinator failed to start"}')
    if "error" in answer:
        raise RuntimeError(f"flowdap cannot be enabled: {answer['error']}")
    udfs.late_run = os.environ[handshake.RUN_VARIABLE] = answer["folder"]
    path = filter(None, [origins.BOOT_FOLDER, os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(path)
    joining.join(answer["folder"])
