"""One run of a launched job, from its launcher's start to its last process's end."""

import asyncio
import codecs
import os
import signal
from asyncio import subprocess
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from flowdap.wire import messages
from flowdap.wire.framing import WireError
from flowdap_adapter.coordinator.channel import Channel, Peer, Receiver
from flowdap_adapter.coordinator.coordinator import Coordinator
from flowdap_adapter.errors import Refusal
from flowdap_adapter.launch.config import LaunchConfig
from flowdap_adapter.launch.standby import LAUNCHER

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.reception import Reception

_NOT_STARTED = 127
_LAUNCHER_SECONDS = 60


class Host(Protocol):
    async def run_in_terminal(self, config: LaunchConfig, argv: list[str]) -> None: ...
    async def output(self, category: str, text: str) -> None: ...
    def process_started(self, name: str, pid: int) -> None: ...
    def say(self, text: str) -> None: ...


class Job:
    def __init__(
        self, config: LaunchConfig, start: messages.Start, coordinator: Coordinator, host: Host
    ) -> None:
        self.config = config
        self.coordinator = coordinator
        self._start = start
        self._host = host
        self.reception: Reception | None = None
        """Set if the run is to listen."""
        self._launcher: Peer | None = None
        self._process_group: int | None = None
        self._has_launcher = asyncio.Event()
        self.is_ending = False
        self._status: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    async def run(self) -> int:
        """Returns the job's exit status, once all of its output has been passed on."""
        if self.is_ending:
            return _NOT_STARTED
        try:
            self.coordinator.casebook.begin()
        except Refusal as refusal:
            self._fail(str(refusal))
            return _NOT_STARTED
        channel = Channel(self._greet)
        try:
            await channel.open()
            if self.reception:
                await self.reception.open(channel)
            argv = [*LAUNCHER, channel.folder]
            if self.config.console == "internalConsole":
                return await self._run_with_pipes(argv)
            return await self._run_in_terminal(argv)
        finally:
            self.coordinator.prepare_to_end()
            if self.reception:
                self.reception.close()
            channel.close()

    def end(self) -> None:
        self.is_ending = True
        self.coordinator.prepare_to_end()
        if self._launcher:
            self._launcher.send(messages.End())
        else:
            self._finish(_NOT_STARTED)
            self._has_launcher.set()

    async def _run_with_pipes(self, argv: list[str]) -> int:
        launcher = await subprocess.create_subprocess_exec(
            *argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._process_group = launcher.pid
        assert launcher.stdout
        assert launcher.stderr
        await asyncio.gather(
            self._pump("stdout", launcher.stdout), self._pump("stderr", launcher.stderr)
        )
        status = await launcher.wait()
        return await self._status if self._launcher else status

    async def _run_in_terminal(self, argv: list[str]) -> int:
        asking = asyncio.create_task(self._ask_for_terminal(argv))
        try:
            await asyncio.wait_for(self._has_launcher.wait(), _LAUNCHER_SECONDS)
        except TimeoutError:
            self._fail("the terminal did not run it")
        asking.cancel()
        return await self._status

    async def _ask_for_terminal(self, argv: list[str]) -> None:
        try:
            await self._host.run_in_terminal(self.config, argv)
        except Refusal as refusal:
            self._fail(str(refusal))
            self._has_launcher.set()

    async def _pump(self, category: str, stream: asyncio.StreamReader) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        while data := await stream.read(1 << 16):
            await self._host.output(category, decoder.decode(data))
        await self._host.output(category, decoder.decode(b"", final=True))

    def _greet(self, peer: Peer, hello: object) -> Receiver:
        if isinstance(hello, messages.Hello):
            return (self.reception or self.coordinator).greet(peer, hello)
        if not isinstance(hello, messages.LauncherHello) or self._launcher:
            raise WireError("unexpected greeting")
        self._launcher = peer
        self._has_launcher.set()
        peer.send(messages.End() if self.is_ending else self._start)
        return self

    def received(self, message: object) -> None:
        match message:
            case messages.Started(pid):
                name = self.config.program or self.config.module or self._start.argv[0]
                self._host.process_started(name, pid)
            case messages.NotStarted(reason):
                self._fail(reason)
            case messages.Exited(status, left_behind):
                if left_behind:
                    self._host.say(f"Ended what the job left running: {', '.join(left_behind)}.")
                may_run_none = self.config.no_debug or self.config.policy.is_replay
                if not (self.coordinator.has_had_agents or may_run_none or self.is_ending):
                    self._host.say(
                        "None of your code ran under the debugger. If it ran at all: flowdap needs "
                        "CPython 3.11 to 3.14, started with the PYTHONPATH that it sets and "
                        "without -E, -I or -S."
                    )
                self._finish(status)

    def closed(self) -> None:
        if self._status.done():
            return
        self._host.say("The job's launcher was killed.")
        if self._process_group:  # else nothing could end the job, and its pipes would stay open
            with suppress(OSError):
                os.killpg(self._process_group, signal.SIGKILL)
        self._finish(1)

    def _fail(self, reason: str) -> None:
        self._host.say(f"The job did not start: {reason}")
        self._finish(_NOT_STARTED)

    def _finish(self, status: int) -> None:
        if not self._status.done():
            self._status.set_result(status)
