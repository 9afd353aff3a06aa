"""One job under each debugger, or under none. All are driven in the same way."""

import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import psutil

from benchmarks.harness import cpu_seconds, debugged_job, plain_job
from benchmarks.udon.workloads import Workload, job_file
from tests.support.dap import PATIENCE_SECONDS, DapClient
from tests.support.debugger import Debugger, Stop

MAIN = job_file("main")


def receive(connection: Connection) -> Any:
    assert connection.poll(PATIENCE_SECONDS), "no answer from the job"
    return connection.recv()


class Job:
    """Undebugged."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._root = receive(connection)
        self._pids: list[int] = []

    def load(self, workload: Workload) -> None:
        self._workload = workload
        self._ask((workload.module, workload.rows(), workload.line, workload.condition))

    def cpu_so_far(self) -> float:
        root = psutil.Process(self._root)
        self._pids = [each.pid for each in (root, *root.children(recursive=True))]
        return self._cpu()

    def first_turn(self, rows: int, workers: int) -> tuple[float, int]:
        """It includes the start of the workers."""
        before = self.cpu_so_far()
        self._connection.send(workers)
        self._attach()
        digest = self._ask(rows)
        return self.cpu_so_far() - before, digest

    def turn(self, rows: int) -> tuple[float, int]:
        """The CPU time of all of the job's processes, and a digest of the output."""
        before = self._cpu()
        digest = self._ask(rows)
        return self._cpu() - before, digest

    def last_turn(self) -> int:
        """Of one row, which makes the condition true. Returns the digest."""
        self._connection.send([self._workload.culprit])
        self._expect_stop()
        digest = receive(self._connection)
        self._ask(None)
        return digest

    def kill(self) -> None:
        psutil.Process(self._root).kill()

    def _attach(self) -> None:
        """The workers are starting."""

    def _expect_stop(self) -> None:
        """Checks that the job stops at the breakpoint, on the culprit, and continues."""

    def _ask(self, request: object) -> Any:
        self._connection.send(request)
        return receive(self._connection)

    def _cpu(self) -> float:
        return sum(map(cpu_seconds, self._pids))

    def _check(self, stop: Stop) -> None:
        assert (stop.reason, stop.line) == ("breakpoint", self._workload.line), stop.body
        assert stop[self._workload.condition] == "True"


class UnderFlowdap(Job):
    def __init__(self, connection: Connection, debugger: Debugger, off: tuple[str, ...]) -> None:
        super().__init__(connection)
        self._root = debugger.process.pid  # so the adapter counts too
        self._debugger = debugger
        self._off = off

    def load(self, workload: Workload) -> None:
        super().load(workload)
        self._set_breakpoint()

    def _set_breakpoint(self) -> None:
        workload = self._workload
        self._debugger.break_at(workload.file, "breakpoint", condition=workload.condition)

    def _expect_stop(self) -> None:
        self._check(stop := self._debugger.stop())
        assert stop["[*__import__('switches').switched_off]"] == repr([*self._off])
        assert self._debugger.output("console") == ""
        self._debugger.break_at(self._workload.file)
        stop.resume()


class UnderIdleFlowdap(UnderFlowdap):
    """It gets its breakpoint only for the last turn, to show that the debugger was there."""

    def load(self, workload: Workload) -> None:
        Job.load(self, workload)

    def last_turn(self) -> int:
        self._set_breakpoint()
        return super().last_turn()


class UnderPdb(Job):
    def _expect_stop(self) -> None:
        assert receive(self._connection) == (self._workload.line, True)


class Debugpy(DapClient):
    stop, next_stop, break_at = Debugger.stop, Debugger.next_stop, Debugger.break_at


class UnderDebugpy(Job):
    def _attach(self) -> None:
        self._link = socket.create_connection(receive(self._connection))
        client = self._client = Debugpy(self._link.makefile("rb"), self._link.makefile("wb"))
        client.request("initialize", adapterID="debugpy")
        attaching = client.send("attach", justMyCode=True)
        client.event("initialized")
        client.break_at(self._workload.file, "breakpoint", condition=self._workload.condition)
        client.request("configurationDone")
        client.response(attaching)

    def _expect_stop(self) -> None:
        with self._link:
            self._check(self._client.stop())
            self._client.request("disconnect")


@contextmanager
def directly(kind: type[Job], *args: str) -> Iterator[Job]:
    with plain_job(MAIN, *args) as connection:
        job = kind(connection)
        try:
            yield job
        except BaseException:
            job.kill()  # it may be at a breakpoint, where it would be awaited for ever
            raise


@contextmanager
def launched(kind: type[UnderFlowdap], *off: str) -> Iterator[Job]:
    with debugged_job(MAIN, *off) as (connection, debugger):
        yield kind(connection, debugger, off)


VARIANTS: dict[str, Callable[[], AbstractContextManager[Job]]] = {
    "plain": partial(directly, Job),
    "plain again": partial(directly, Job),
    "idle": partial(launched, UnderIdleFlowdap),
    "no gate": partial(launched, UnderIdleFlowdap, "no gate"),
    "no checks": partial(launched, UnderIdleFlowdap, "no checks"),
    "probes only": partial(launched, UnderFlowdap, "no pull-up"),
    "pull-up only": partial(launched, UnderFlowdap, "no inlining"),
    "both": partial(launched, UnderFlowdap),
    "pdb": partial(directly, UnderPdb, "pdb"),
    "debugpy": partial(directly, UnderDebugpy, "debugpy"),
}
