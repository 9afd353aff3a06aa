"""A launcher started ahead of need, so that its start-up overlaps with the adapter's."""

import os
import subprocess
import sys
from contextlib import suppress

LAUNCHER = [sys.executable, "-P", "-m", "flowdap_adapter.launch.launcher"]


class Standby:
    def __init__(self) -> None:
        theirs, ours = os.pipe()
        self._pipe = os.fdopen(ours, "wb", buffering=0)
        # In a session of its own, the job keeps our streams but is out of Ctrl-C's reach.
        self._process = subprocess.Popen(
            [*LAUNCHER, "--standby", str(theirs)], pass_fds=[theirs], start_new_session=True
        )
        os.close(theirs)

    def run(self, argv: list[str]) -> int:
        """Takes the place of that command, a launcher's. Returns its pid."""
        with self._pipe:
            self._pipe.write(os.fsencode(argv[-1]))
        return self._process.pid

    def close(self) -> None:
        """Its job has ended, or else it has not been given one."""
        with suppress(OSError):
            self._pipe.close()
        self._process.terminate()
        self._process.wait()
