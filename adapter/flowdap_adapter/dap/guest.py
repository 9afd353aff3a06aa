"""The session of a client that attaches. It is served by the process that hosts the job."""

from flowdap_adapter.attach.live import LiveJob, Serve
from flowdap_adapter.coordinator.breakpoints import BreakpointTable
from flowdap_adapter.coordinator.filters import Filters
from flowdap_adapter.dap.arguments import Attach
from flowdap_adapter.dap.client import Client
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.config import LaunchConfig


class Guest(Session):
    def __init__(self, client: Client, job: LiveJob, serve_guest: Serve) -> None:
        super().__init__(client, serve_guest)
        self.hosted = job
        self._found_stop: object = None

    async def attach(self, args: Attach) -> None:
        if self.live:
            raise Problem.ALREADY_LAUNCHED()
        job, coordinator = self.hosted, self.hosted.coordinator
        self.client.places.use_mappings(args.path_mappings, coordinator.casebook.policy.cwd)
        self._found_stop = coordinator.queue.shown
        await job.admit(self.client)
        self.live, self.breakpoints, self.filters = job, job.breakpoints, job.filters
        self.client.process_started(job.program, job.status["pid"], "attach")
        self.client.event("initialized")

    def finish_configuration(self) -> None:
        if self._found_stop and self._found_stop is self.coordinator.queue.shown:
            self.coordinator.show_again()
        self._found_stop = None

    def launch(self, config: LaunchConfig) -> None:
        raise Problem.ALREADY_LAUNCHED()

    async def restart(self, config: LaunchConfig | None) -> None:
        raise Problem.NOT_OURS_TO_RESTART()

    async def terminate(self) -> None:
        """Whoever started the job is the one to end it."""
        await self.close()
        self.client.event("terminated")

    async def close(self) -> None:
        self.live, self.breakpoints, self.filters = None, BreakpointTable(), Filters()
        await self.hosted.see_off(self.client)
