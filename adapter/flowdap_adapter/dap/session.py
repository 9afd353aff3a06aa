"""One client's session: its breakpoints, and the runs of its job."""

import asyncio
import os

from flowdap.wire.messages import GetStack
from flowdap_adapter.attach.audience import Audience
from flowdap_adapter.attach.live import LiveJob, Serve
from flowdap_adapter.coordinator.breakpoints import BreakpointTable
from flowdap_adapter.coordinator.coordinator import Coordinator, Settings
from flowdap_adapter.coordinator.filters import Filters
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.dap.client import Client
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.handles import Target
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.config import LaunchConfig
from flowdap_adapter.launch.job import Job


class Session:
    def __init__(self, client: Client, serve_guest: Serve) -> None:
        self.client = client
        self.breakpoints = BreakpointTable()
        self.filters = Filters()
        self.live: LiveJob | None = None
        self.job: Job | None = None
        """Only if this session has launched it."""
        self._serve_guest = serve_guest
        self._is_configured = False
        self._running: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        """Restarts and ends take effect in the order in which they were asked for."""
        self._is_restarting = False

    @property
    def coordinator(self) -> Coordinator:
        if self.live is None:
            raise Problem.NOT_LAUNCHED()
        return self.live.coordinator

    def thread(self, identifier: int) -> Thread:
        if thread := self.coordinator.roster.by_id(identifier):
            return thread
        raise Problem.NO_SUCH_THREAD(thread=identifier)

    async def stack(self, thread: Thread) -> list[Json]:
        if self.coordinator.queue.shown is None:
            raise Problem.NOT_STOPPED()
        frames: list[Json] = await self.coordinator.ask(thread, GetStack(thread.key.thread))
        return frames

    async def frame(self, identifier: int | None) -> Target:
        """The given frame, or else the top one of the stop."""
        if (shown := self.coordinator.queue.shown) is None:
            raise Problem.NOT_STOPPED()
        if identifier is not None:
            return self.client.frames[identifier]
        thread = self.coordinator.roster[shown.thread]
        if not (frames := await self.stack(thread)):
            raise Problem.NO_FRAME()
        return Target(thread, frames[0]["id"])

    def launch(self, config: LaunchConfig) -> None:
        if self.job:
            raise Problem.ALREADY_LAUNCHED()
        self._adopt(*self._prepare(config))
        self.client.event("initialized")

    def finish_configuration(self) -> None:
        self._is_configured = True
        if self.job and self.live and not (self._running or self.job.is_ending):
            self._running = asyncio.create_task(self._run(self.job, self.live))

    async def restart(self, config: LaunchConfig | None) -> None:
        async with self._turn:
            if self.job is None:
                raise Problem.NOT_LAUNCHED()
            # Prepared first, so that a bad configuration leaves the old run as it is.
            new = self._prepare(config or self.job.config)
            if (shown := self.coordinator.queue.shown) is not None:
                self.client.continued(self.coordinator.roster[shown.thread])
            self._is_restarting = True
            try:
                await self._end_run()
            finally:
                self._is_restarting = False
            self._adopt(*new)

    async def terminate(self) -> None:
        async with self._turn:
            if self.job:
                self.job.end()
            if not self._running:
                self.client.event("terminated")

    async def close(self) -> None:
        """Returns when no process of the job is left."""
        self._is_configured = False
        async with self._turn:
            await self._end_run()

    async def _end_run(self) -> None:
        if self.job and self._running:
            self.job.end()
            await asyncio.shield(self._running)

    def _prepare(self, config: LaunchConfig) -> tuple[Job, LiveJob]:
        if config.console != "internalConsole" and not self.client.has_terminal:
            raise Problem.NO_TERMINAL()
        config = config.resolved()
        start = config.to_start()
        if (address := config.address) and not self.job:  # else the old run may have its port
            address.check()
        transfer = "embed" if address else config.state_transfer  # a stored state stays on its disk
        settings = Settings(config.pause == "job", config.stop_on_entry, config.policy, transfer)
        audience, tables = Audience(self.client), (self.breakpoints, self.filters)
        coordinator = Coordinator(settings, *tables, audience)
        program = config.policy.program or config.module or start.argv[0]
        live = LiveJob(program, coordinator, audience, *tables, holder=self.client.name)
        job = Job(config, start, coordinator, self.client)
        if address:
            from flowdap_adapter.coordinator.reception import Reception  # slow to import

            job.reception = Reception(coordinator, self.breakpoints, address)
        return job, live

    def _adopt(self, job: Job, live: LiveJob) -> None:
        self.job, self.live, self._running, config = job, live, None, job.config
        if config.env_file_path and not os.path.isfile(config.env_file_path):
            self.client.say(f"Going on without the envFile {config.env_file_path}: no such file.")
        self.client.places.use_mappings(config.path_mappings, config.directory)
        if config.program_path:
            self.client.places.remember(config.program_path)
        self.breakpoints.just_my_code = config.just_my_code
        self.breakpoints.no_debug = config.no_debug
        self.breakpoints.program = config.program_path
        for changed in self.breakpoints.start_afresh():
            self.client.breakpoint_changed(changed)
        if self._is_configured:
            self.finish_configuration()

    async def _run(self, job: Job, live: LiveJob) -> None:
        await live.open(self._serve_guest)
        try:
            status = await job.run()
        except OSError as error:
            self.client.say(f"The job did not start: {error}")
            status = 1
        await live.close(status)
        job.coordinator.close(status)
        await asyncio.sleep(0)  # lets the last threads be reported as exited
        self.client.forget_stop()
        if not self._is_restarting:
            self.client.event("exited", exitCode=status)
            self.client.event("terminated")
