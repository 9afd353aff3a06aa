"""The job's parent, in whatever terminal the job runs: it starts the job, and ends all of it.

Run as `python -m flowdap_adapter.launch.launcher RUN_FOLDER`. The rest comes over the control
channel, so that neither the job's environment nor the secret is ever on a command line. With
`--standby FD` in place of RUN_FOLDER, it waits to read that from a pipe.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading

from flowdap.wire import handshake, messages
from flowdap.wire.link import Link

GRACE_SECONDS = 2
"""For processes to finish cleaning up: after the driver ends, and again after SIGTERM."""

_PR_SET_CHILD_SUBREAPER = 36


class _Family:
    """The job's first process and all that descend from it."""

    def __init__(self, start: messages.Start, run_folder: str) -> None:
        self.status = 1
        self.should_end = threading.Event()
        self._has_finished = False
        self._is_empty = threading.Event()
        if sys.platform == "linux":  # orphans become our children, so none can slip away
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.first = subprocess.Popen(
            start.argv, cwd=start.cwd, env=_environment(start, run_folder)
        )
        threading.Thread(target=self._reap, daemon=True).start()

    def end(self) -> list[str]:
        """Returns the names of any processes that had outlived the first."""
        has_finished = self._has_finished
        if has_finished and self._is_empty.wait(GRACE_SECONDS):
            return []
        names = _signal_descendants(signal.SIGTERM)
        while not self._is_empty.wait(GRACE_SECONDS):
            _signal_descendants(signal.SIGKILL)
        return names if has_finished else []

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == self.first.pid:
                    code = self.first.returncode = os.waitstatus_to_exitcode(status)
                    self.status = code if code >= 0 else 128 - code  # as a shell reports a signal
                    self._has_finished = True
                    self.should_end.set()
        self._is_empty.set()


def _environment(start: messages.Start, run_folder: str) -> dict[str, str]:
    changed = {**os.environ, **dict(start.env)}
    env = {name: value for name, value in changed.items() if value is not None}
    if start.prepend_python_path:
        entries = start.prepend_python_path, env.get("PYTHONPATH")
        env["PYTHONPATH"] = os.pathsep.join(filter(None, entries))
        env[handshake.RUN_VARIABLE] = run_folder
    return env


def _signal_descendants(number: signal.Signals) -> list[str]:
    import psutil  # a job that ends cleanly never needs it

    names = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            name = process.name()
            process.send_signal(number)
            names.append(name)
    return names


def _await_end(link: Link, family: _Family, run_folder: str) -> None:
    try:
        link.receive()
    except OSError:  # the coordinator has died, and the job finishes without it
        import shutil

        shutil.rmtree(run_folder, ignore_errors=True)  # it holds rows
    else:
        family.should_end.set()


def main(run_folder: str) -> int:
    try:
        link = Link(handshake.Invitation.load(run_folder))
        link.send(messages.LauncherHello())
        start = link.receive()
    except OSError as error:  # a terminal may get round to the command after the session is over
        print(f"flowdap: cannot reach the debug session: {error}", file=sys.stderr)
        return 1
    if not isinstance(start, messages.Start):
        return 1
    try:
        family = _Family(start, run_folder)
    except (OSError, ValueError) as error:
        link.send(messages.NotStarted(f"{start.argv[0]}: {error}"))
        return 1
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the job as well
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: family.should_end.set())
    link.send(messages.Started(family.first.pid))
    threading.Thread(target=_await_end, args=(link, family, run_folder), daemon=True).start()
    family.should_end.wait()
    left_behind = family.end()
    with contextlib.suppress(OSError):
        link.send(messages.Exited(family.status, left_behind))
    return family.status


def _run_folder(arguments: list[str]) -> str:
    if arguments[0] != "--standby":
        return arguments[0]
    with open(int(arguments[1]), "rb") as pipe:
        return os.fsdecode(pipe.read())


if __name__ == "__main__":
    folder = _run_folder(sys.argv[1:])
    os._exit(main(folder) if folder else 0)  # the user waits for this, and nothing needs tidying
