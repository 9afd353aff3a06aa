"""One run, as the driver sees it: start the workers, feed them, gather the rows, clean up."""

import multiprocessing
import threading
from functools import partial

from flowdap import luggage
from flowdap.workflow import sources, trail
from flowdap.workflow.encoding import Row
from flowdap.workflow.errors import WorkflowError, explain
from flowdap.workflow.outbox import Outbox
from flowdap.workflow.plan import Plan, Stage
from flowdap.workflow.processes.interrupter import Interrupted, Interrupter
from flowdap.workflow.processes.links import PeerLost, receive
from flowdap.workflow.processes.supervisor import Supervisor, Worker
from flowdap.workflow.processes.wiring import Wiring
from flowdap.workflow.sources import Source


def execute(plan: Plan) -> list[Row]:
    """Runs a plan and returns its collected rows. However that ends, no worker is left."""
    run = _Run(plan)
    try:
        return run.to_end()
    finally:
        run.close()


class _Run:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._wiring = Wiring(plan)
        self._supervisor = Supervisor(on_failure=self._end)
        self._interrupter = Interrupter()
        self._collector = threading.Thread(target=self._collect, name="flowdap rows", daemon=True)
        self._outboxes: list[Outbox] = []
        self._rows: list[Row] = []
        self._ending = threading.Lock()
        self._is_over = False
        self._failure: WorkflowError | None = None

    def to_end(self) -> list[Row]:
        try:
            self._start()
            self._interrupter.call(self._feed)
            self._supervisor.wait()
            self._collector.join()
        except (WorkflowError, PeerLost, Interrupted):
            if self._failure is None:  # else this is only an echo of it
                raise
        if self._failure is not None:
            raise self._failure
        return self._rows

    def close(self) -> None:
        self._end(None)
        for outbox in self._outboxes:
            outbox.stop()
        self._supervisor.close()
        if self._collector.is_alive():
            self._collector.join()
        self._wiring.close()

    def _start(self) -> None:
        trail.remember(s.work for s in self._plan.stages if not isinstance(s.work, Source))
        parcels = self._pack()
        try:
            self._wiring.connect()
            for stage in self._plan.stages:
                if not isinstance(stage.work, Source):
                    inherited = None if stage in parcels else stage.work
                    for index, ports in enumerate(self._wiring.of[stage]):
                        self._supervisor.workers.append(Worker(stage, index, inherited, ports))
            self._supervisor.start()
        except OSError as error:
            raise WorkflowError(f"the workers could not be started: {error}") from error
        self._collector.start()  # only now, because threads and fork do not mix
        # As a process's argument, a large parcel would hang us on a worker that dies starting.
        for worker in self._supervisor.workers:
            if worker.stage in parcels:
                worker.control.write(parcels[worker.stage])

    def _pack(self) -> dict[Stage, bytes]:
        if multiprocessing.get_start_method() == "fork":
            return {}
        from flowdap.workflow.processes.shipping import pack  # cloudpickle is slow to import

        return pack([stage for stage in self._plan.stages if not isinstance(stage.work, Source)])

    def _feed(self) -> None:
        feeds = []
        for stage in self._plan.stages:
            if isinstance(stage.work, Source):
                (ports,) = self._wiring.of[stage]
                out = Outbox(ports.sender(), on_error=partial(self._fail_source, stage.name))
                self._outboxes.append(out)
                feeds.append((stage.name, stage.work, out))
        sources.pour_all(feeds)

    def _collect(self) -> None:
        try:
            for _, rows in receive(self._wiring.collector.inlets):
                self._rows += map(luggage.bare, rows) if luggage.has_arrived else rows
        except BaseException as error:
            self._end(WorkflowError(f"collect() failed: {explain(error)}"))

    def _fail_source(self, name: str, error: BaseException) -> None:
        self._end(sources.failure_of(name, error))

    def _end(self, failure: WorkflowError | None) -> None:
        """Ends the run, from any thread. Only the first failure counts: it causes the rest."""
        with self._ending:
            if self._is_over:
                return
            self._is_over, self._failure = True, failure
            self._supervisor.kill()
            self._wiring.sever()
            self._interrupter.interrupt()
