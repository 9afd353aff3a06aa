"""A job that clients can attach to, one at a time. When one leaves, the job runs on as before."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from flowdap_adapter.attach import registry
from flowdap_adapter.attach.audience import Audience
from flowdap_adapter.attach.exits import ExitWatch
from flowdap_adapter.coordinator.breakpoints import BreakpointTable
from flowdap_adapter.coordinator.casebook import OnError
from flowdap_adapter.coordinator.coordinator import Coordinator
from flowdap_adapter.coordinator.filters import Filters
from flowdap_adapter.dap.client import Client
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.errors import Problem

Serve = Callable[["LiveJob", asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

_SAVE_POLL_SECONDS = 0.5
_PARTING_SECONDS = 2
_EXIT_SECONDS = 20


@dataclass
class LiveJob:
    program: str
    coordinator: Coordinator
    audience: Audience
    breakpoints: BreakpointTable
    filters: Filters
    holder: str | None
    """Who is answering its stops, in words."""
    id: str = field(default_factory=registry.new_id)
    _guest: Client | None = None
    _unattended: OnError = "stop"
    _driver_exit: ExitWatch | None = None
    _server: asyncio.Server | None = None
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)
    _following: asyncio.Task[None] | None = None

    async def open(self, serve: Serve) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.ensure_future(serve(self, reader, writer))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        self._following = asyncio.create_task(self._follow_saves())
        try:
            self._server = await asyncio.start_unix_server(accept, sock=registry.listen(self.id))
        except OSError as error:
            self.audience.say(f"Nobody will be able to attach to this job: {error}.")

    async def close(self, status: int | None) -> None:
        """The job has ended. With no launcher to give a status, the driver is about to exit."""
        registry.remove(self.id)
        if self._server:
            self._server.close()
        if self._following:
            self._following.cancel()
        if guest := self._guest:
            if status is None and self._driver_exit:
                await self.see_off(guest)  # or a stop could keep the driver from exiting
                status = await self._driver_exit.status(_EXIT_SECONDS)
            self._guest = self.audience.guest = None
            if status is not None:
                guest.event("exited", exitCode=status)
            guest.event("terminated")
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_PARTING_SECONDS)
        if self._driver_exit:
            self._driver_exit.close()

    @property
    def status(self) -> Json:
        roster = self.coordinator.roster
        return {
            "id": self.id,
            "pid": roster.processes[roster.driver].pid if roster.driver else None,
            "program": self.program,
            "state": "paused" if self.coordinator.queue.is_paused else "running",
            "heldBy": self.holder,
        }

    async def admit(self, guest: Client) -> None:
        if self.holder:
            raise Problem.HELD(job=self.id, holder=self.holder)
        queue, roster = self.coordinator.queue, self.coordinator.roster
        if queue.shown:  # it is the guest's to answer now
            self.audience.continued(roster[queue.shown.thread])
        self._guest = self.audience.guest = guest
        self.holder = guest.name
        if self._driver_exit is None and (pid := self.status["pid"]):
            self._driver_exit = ExitWatch(pid)
        policy = self.coordinator.casebook.policy
        self._unattended = policy.on_error
        if policy.on_error == "fail":  # a job that skips has been told not to stop
            policy.record_stops = True
            await self.coordinator.set_on_error("stop")

    async def see_off(self, guest: Client) -> None:
        if guest is not self._guest:
            return
        self._guest = self.audience.guest = self.holder = None
        self.filters.on = Filters().on
        self.coordinator.casebook.policy.on_error = self._unattended
        await self.coordinator.let_go()

    async def _follow_saves(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_POLL_SECONDS)
            self.coordinator.send_breakpoints()
