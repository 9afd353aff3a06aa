"""One run, as the driver sees it: start the workers, feed them, gather the rows, clean up."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from typing import Protocol

from flowdap import luggage
from flowdap.workflow import sources, trail
from flowdap.workflow.encoding import Row, decode
from flowdap.workflow.errors import PeerLost, WorkflowError, explain
from flowdap.workflow.interrupter import Interrupter
from flowdap.workflow.outbox import Outbox, Sender
from flowdap.workflow.plan import Plan, Stage
from flowdap.workflow.sources import Source

_EXECUTORS = {"processes": "flowdap.workflow.processes.crew", "ray": "flowdap.workflow.actors.crew"}
"""Each has a `Hire` named `hire`."""

OnRows = Callable[[bytes], None]
OnFailure = Callable[[WorkflowError], None]


class Crew(Protocol):
    """An executor's workers for one plan. They report to `OnRows` and `OnFailure` by themselves."""

    pids: list[int]
    """Of the workers, once they have started."""

    def start(self) -> None: ...

    def sender_for(self, source: Stage) -> Sender: ...

    def wait(self) -> None:
        """Until every worker is done, or has been killed."""

    def kill(self) -> None:
        """For any thread. A sender that is waiting for room then raises."""


Hire = Callable[[Plan, OnRows, OnFailure], AbstractContextManager[Crew]]
"""Once it has exited, no worker is left."""


def execute(plan: Plan, executor: str) -> list[Row]:
    """Runs a plan and returns its collected rows."""
    if executor not in _EXECUTORS:
        raise ValueError(f"executor must be {' or '.join(map(repr, _EXECUTORS))}, not {executor!r}")
    return _Run(plan).to_end(import_module(_EXECUTORS[executor]).hire)


class _Run:
    _crew: Crew

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._interrupter = Interrupter()
        self._outboxes: list[Outbox] = []
        self._rows: list[Row] = []
        self._endings: list[WorkflowError | None] = []

    @property
    def _failure(self) -> WorkflowError | None:
        """Only the first counts: it causes the rest."""
        return self._endings[0] if self._endings else None

    def to_end(self, hire: Hire) -> list[Row]:
        trail.remember(self._plan.operators.values())
        with hire(self._plan, self._collect, self._end) as self._crew:
            try:
                self._crew.start()
                self._interrupter.call(self._feed)
                self._crew.wait()
            except (WorkflowError, PeerLost, KeyboardInterrupt):
                if self._failure is None:  # else this is only an echo of it
                    raise
            finally:
                self._end(None)
                for outbox in self._outboxes:
                    outbox.stop()
                if luggage.after_run:
                    luggage.after_run(self._crew.pids)
        if self._failure is not None:
            raise self._failure
        return self._rows

    def _feed(self) -> None:
        feeds = []
        for stage in self._plan.stages:
            if isinstance(stage.work, Source):
                sender = self._crew.sender_for(stage)
                out = Outbox(sender, on_error=partial(self._fail_source, stage.name))
                self._outboxes.append(out)
                feeds.append((stage.name, stage.work, out))
        sources.pour_all(feeds)

    def _collect(self, payload: bytes) -> None:
        try:
            rows = decode(payload)
            self._rows += map(luggage.bare, rows) if luggage.has_arrived else rows
        except BaseException as error:
            self._end(WorkflowError(f"collect() failed: {explain(error)}"))

    def _fail_source(self, name: str, error: BaseException) -> None:
        self._end(sources.failure_of(name, error))

    def _end(self, failure: WorkflowError | None) -> None:
        """Ends the run, from any thread. It takes no lock, which an interrupt could leave held."""
        self._endings.append(failure)
        if self._failure is failure:
            self._crew.kill()
            self._interrupter.interrupt()
