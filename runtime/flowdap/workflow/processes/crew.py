"""The driver's side of a run on processes."""

import multiprocessing
import threading
from contextlib import closing

from flowdap.workflow.driver import OnFailure, OnRows
from flowdap.workflow.errors import WorkflowError, explain
from flowdap.workflow.outbox import Sender
from flowdap.workflow.plan import Plan, Stage
from flowdap.workflow.processes.links import receive
from flowdap.workflow.processes.supervisor import Supervisor, Worker
from flowdap.workflow.processes.wiring import Wiring
from flowdap.workflow.shipping import pack


def hire(plan: Plan, on_rows: OnRows, on_failure: OnFailure) -> closing["Processes"]:
    return closing(Processes(plan, on_rows, on_failure))


class Processes:
    def __init__(self, plan: Plan, on_rows: OnRows, on_failure: OnFailure) -> None:
        self._plan = plan
        self._on_rows, self._on_failure = on_rows, on_failure
        self.pids: list[int] = []
        self._wiring = Wiring(plan)
        self._supervisor = Supervisor(on_failure)
        self._collector = threading.Thread(target=self._collect, name="flowdap rows", daemon=True)

    def start(self) -> None:
        parcels = self._pack()
        try:
            self._wiring.connect()
            for stage, operator in self._plan.operators.items():
                inherited = None if stage in parcels else operator
                for index, ports in enumerate(self._wiring.of[stage]):
                    self._supervisor.workers.append(Worker(stage, index, inherited, ports))
            self._supervisor.start()
        except OSError as error:
            raise WorkflowError(f"the workers could not be started: {error}") from error
        self.pids = [pid for each in self._supervisor.workers if (pid := each.process.pid)]
        self._collector.start()  # only now, because threads and fork do not mix
        # As a process's argument, a large parcel would hang us on a worker that dies starting.
        for worker in self._supervisor.workers:
            if worker.stage in parcels:
                worker.control.write(parcels[worker.stage])

    def sender_for(self, source: Stage) -> Sender:
        (ports,) = self._wiring.of[source]
        return ports.sender()

    def wait(self) -> None:
        self._supervisor.wait()
        self._collector.join()

    def kill(self) -> None:
        self._supervisor.kill()
        self._wiring.sever()

    def close(self) -> None:
        if self._collector.is_alive():
            self._collector.join()  # first, as it may be in the middle of `kill`
        self._supervisor.close()
        self._wiring.close()

    def _pack(self) -> dict[Stage, bytes]:
        if multiprocessing.get_start_method() == "fork":
            return {}
        import cloudpickle  # slow to import

        return pack(list(self._plan.operators), cloudpickle)

    def _collect(self) -> None:
        try:
            for _, payload in receive(self._wiring.collector.inlets):
                self._on_rows(payload)
        except BaseException as error:
            self._on_failure(WorkflowError(f"collect() failed: {explain(error)}"))
