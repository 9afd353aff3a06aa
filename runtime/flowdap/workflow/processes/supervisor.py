"""Starts the workers, watches them, and ends them all at the first failure."""

import multiprocessing
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait

from flowdap.workflow.errors import WorkflowError, death_in, failure_in, name_worker
from flowdap.workflow.operators import Operator
from flowdap.workflow.plan import Stage
from flowdap.workflow.processes import lifeline, worker
from flowdap.workflow.processes.links import Endpoint
from flowdap.workflow.processes.wiring import Ports

# A process's sentinel stays silent at its death if a child that it forked lives on.
_ROLL_CALL_SECONDS = 0.5

_GUARD_HINT = (
    'Workers import the script, so run() and collect() belong under `if __name__ == "__main__":`'
)


class Worker:
    """The driver's handle on one worker process."""

    def __init__(self, stage: Stage, index: int, operator: Operator | None, ports: Ports) -> None:
        self.stage = stage
        self._index = index
        self._report = b""
        self.control, self._far_control = map(Endpoint, socket.socketpair())
        self._far_line, self._line = lifeline.create()
        # Not a daemon, since a daemon's UDF could not start processes.
        self.process = multiprocessing.Process(
            target=worker.main,
            args=(operator, ports, self._far_control, self._far_line),
            name=f"{stage.name}-{index + 1}",
            daemon=False,
        )

    def listen(self) -> None:
        """Takes what the worker has said so far. It may have died in mid-sentence."""
        with suppress(BlockingIOError):
            while part := self.control.socket.recv(1 << 16, socket.MSG_DONTWAIT):
                self._report += part

    def failure(self) -> WorkflowError | None:
        """What went wrong, if anything, in a worker that has exited."""
        self.listen()
        outcome = self._report.removeprefix(worker.STARTED)
        if outcome.startswith(worker.DONE):
            return None
        who = name_worker(self._index, self.stage.workers, self.process.pid)
        if outcome.startswith(worker.FAILED):
            reason = outcome.removeprefix(worker.FAILED).decode(errors="replace")
            return failure_in(self.stage.name, who, reason)
        return death_in(self.stage.name, who, self._manner_of_death())

    def kill(self) -> None:
        if self.process.pid is not None:
            self.process.kill()
        with suppress(OSError):
            self.control.socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._line.close()  # ends even a worker whose start was interrupted
        if self.process.pid is not None:
            self.process.join()
        self.process.close()
        for resource in self.control.socket, self._far_control.socket, self._far_line:
            resource.close()

    def _manner_of_death(self) -> str:
        status = self.process.exitcode or 0
        if status < 0:
            names = {member.value: member.name for member in signal.Signals}
            return f"died, killed by {names.get(-status, f'signal {-status}')}"
        if self._report:
            return f"died with exit status {status}"
        return f"died with exit status {status} as it started. {_GUARD_HINT}"


class Supervisor:
    def __init__(self, on_failure: Callable[[WorkflowError], None]) -> None:
        self.workers: list[Worker] = []
        self._on_failure = on_failure
        self._all_exited = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="flowdap supervisor", daemon=True)

    def start(self) -> None:
        try:
            for member in self.workers:
                member.process.start()
        except (ConnectionError, EOFError) as error:
            raise WorkflowError(f"the fork server died as it started. {_GUARD_HINT}") from error
        self._thread.start()

    def wait(self) -> None:
        if self._thread.ident is not None:
            self._all_exited.wait()  # before 3.13, Ctrl-C in `join` marks a live thread as ended
            self._thread.join()

    def kill(self) -> None:
        for member in self.workers:
            member.kill()

    def close(self) -> None:
        self.wait()
        for member in self.workers:
            member.close()

    def _watch(self) -> None:
        living = list(self.workers)
        try:
            while living:
                sentinels = [member.process.sentinel for member in living]
                wait([*sentinels, *(m.control.socket for m in living)], _ROLL_CALL_SECONDS)
                for member in list(living):
                    member.listen()
                    if member.process.exitcode is not None:
                        living.remove(member)
                        if failure := member.failure():
                            self._on_failure(failure)
        finally:
            self._all_exited.set()
