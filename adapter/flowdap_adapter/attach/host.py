"""The coordinator of a job that has called `flowdap.enable()`. It lives as long as the driver.

Its argument is the settings, as JSON. It prints one line of JSON: where it is, or what is wrong.
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from typing import Any

import psutil

from flowdap.wire import messages
from flowdap.wire.framing import WireError
from flowdap_adapter.attach.audience import Audience
from flowdap_adapter.attach.live import LiveJob
from flowdap_adapter.coordinator.breakpoints import Breakpoint, BreakpointTable
from flowdap_adapter.coordinator.casebook import Policy
from flowdap_adapter.coordinator.channel import Channel, Peer, Receiver
from flowdap_adapter.coordinator.coordinator import Coordinator, Settings
from flowdap_adapter.coordinator.filters import Filters
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.coordinator.stops import Stop
from flowdap_adapter.dap.server import serve_guest
from flowdap_adapter.errors import Refusal
from flowdap_adapter.launch.address import Address
from flowdap_adapter.terminal.screen import Screen
from flowdap_adapter.wording import waits_for_attach

_ROLL_CALL_SECONDS = 1


class _Log:
    """Stands in for a client while there is none. It writes to the job's stderr, and no data."""

    job: LiveJob

    def stopped(self, thread: Thread, stop: Stop, whole_job: bool) -> None:
        if stop.failure and self.job.coordinator.casebook.policy.on_error == "stop":
            self.say(waits_for_attach(thread.name, stop.failure.chain[0].kind, self.job.id))
        else:  # as at `breakpoint()`
            asyncio.get_running_loop().call_soon(self.job.coordinator.resume)

    def say(self, text: str, without_data: str | None = None) -> None:
        Screen().note(without_data or text)

    def continued(self, thread: Thread) -> None: ...
    def thread_changed(self, thread: Thread, started: bool) -> None: ...
    def breakpoint_changed(self, breakpoint: Breakpoint) -> None: ...
    def logged(self, breakpoint: Breakpoint, text: str) -> None: ...
    def printed(self, text: str) -> None: ...
    async def await_shown(self) -> None: ...


async def _host(driver: psutil.Process, policy: Policy, address: Address | None) -> None:
    log, breakpoints, filters = _Log(), BreakpointTable(), Filters()
    breakpoints.program, audience = policy.program, Audience(log)
    settings = Settings(policy=policy, state_transfer="embed" if address else "auto")
    coordinator, reception = Coordinator(settings, breakpoints, filters, audience), None
    if address:
        from flowdap_adapter.coordinator.reception import Reception  # slow to import

        address.check()
        reception = Reception(coordinator, breakpoints, address)
    coordinator.casebook.begin()
    program = policy.program or "python"
    job = log.job = LiveJob(program, coordinator, audience, breakpoints, filters, holder=None)

    def greet(peer: Peer, hello: object) -> Receiver:
        if not isinstance(hello, messages.Hello):
            raise WireError("unexpected greeting")
        return (reception or coordinator).greet(peer, hello)

    def close(status: int) -> None:
        if not has_left.is_set():
            has_left.set()
            if reception:
                reception.close()
            coordinator.close(status)

    channel, has_left, coordinator.on_leaving = Channel(greet), asyncio.Event(), close
    try:
        await channel.open()
        if reception:
            await reception.open(channel)
        await job.open(serve_guest)
        _tell(folder=channel.folder, id=job.id)
        while not has_left.is_set() and _is_alive(driver):
            with suppress(TimeoutError):
                await asyncio.wait_for(has_left.wait(), _ROLL_CALL_SECONDS)
        close(1)
        await job.close(None)
    finally:
        coordinator.prepare_to_end()
        channel.close()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _tell(**facts: object) -> None:
    print(json.dumps(facts), flush=True)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def main(settings: dict[str, Any]) -> None:
    driver = psutil.Process(os.getppid())
    if os.fork():  # a driver that waits for its children must not find this one among them
        os._exit(0)
    try:
        address = None if (listen := settings.pop("listen")) is None else Address.parse(listen)
        asyncio.run(_host(driver, Policy(**settings), address))
    except Refusal as refusal:
        _tell(error=str(refusal).removeprefix("Cannot launch: "))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
