"""The client as the adapter sees it: the events that it is sent, and what it can be asked."""

import asyncio

from flowdap.wording import counted
from flowdap_adapter.coordinator.breakpoints import Breakpoint
from flowdap_adapter.coordinator.filters import headline
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.coordinator.stops import Stop
from flowdap_adapter.dap.connection import Connection, Json
from flowdap_adapter.dap.handles import Handles
from flowdap_adapter.dap.places import Places
from flowdap_adapter.dap.threads import ThreadNews
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.config import LaunchConfig

BEHIND_BYTES = 4 << 20
"""A client with this much unread is spared what would otherwise pile up without end."""


class Client:
    def __init__(self, connection: Connection) -> None:
        self.places = Places()
        self.frames = Handles("frame")
        self.variables = Handles("variable")
        self.name = "a client"
        self.has_terminal = False
        self.is_our_terminal = False
        self.is_nvim_dap = False
        self.known_breakpoints: set[int] = set()
        self.threads = ThreadNews(
            lambda reason, thread: self.event("thread", reason=reason, threadId=thread),
            self._is_behind,
        )
        self._connection = connection
        self._left_out = 0
        self._catching_up: asyncio.Task[None] | None = None
        self._responses: dict[int, asyncio.Future[Json]] = {}
        self._departure: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

    def event(self, name: str, /, **body: object) -> None:
        """Sent on the loop's next turn, so that a response goes out before the events it causes."""
        if name in ("exited", "terminated"):
            self._say_what_was_left_out()
        message = {"type": "event", "event": name, "body": body}
        asyncio.get_running_loop().call_soon(self._connection.send, message)

    def responded(self, response: Json) -> None:
        seq = response.get("request_seq")
        if (
            isinstance(seq, int)
            and (future := self._responses.pop(seq, None))
            and not future.done()
        ):
            future.set_result(response)

    def note_departure(self) -> None:
        """No response is read from here on."""
        self._departure.set_result({})

    def _ask(self, command: str, arguments: Json) -> asyncio.Future[Json]:
        seq = self._connection.send({"type": "request", "command": command, "arguments": arguments})
        self._responses[seq] = asyncio.get_running_loop().create_future()
        return self._responses[seq]

    def forget_stop(self) -> None:
        self.frames.clear()
        self.variables.clear()

    def describe(self, breakpoint: Breakpoint) -> Json:
        self.known_breakpoints.add(breakpoint.id)
        described: Json = {"id": breakpoint.id, "verified": breakpoint.message is None}
        if message := breakpoint.message or breakpoint.remark:
            described["message"] = message
            described["reason"] = (
                "failed" if breakpoint.problem or breakpoint.span.has_failed else "pending"
            )
        if breakpoint.path:
            described |= self._place_of(breakpoint)
        return described

    def _place_of(self, breakpoint: Breakpoint) -> Json:
        line = self.places.line_to_client(breakpoint.line)
        return {"source": self.places.source(breakpoint.path or ""), "line": line}

    # For the coordinator

    def stopped(self, thread: Thread, stop: Stop, whole_job: bool) -> None:
        hit: Json = {} if stop.breakpoint is None else {"hitBreakpointIds": [stop.breakpoint]}
        if stop.failure:
            what = "Broken contract" if stop.failure.filter == "contract" else "Exception"
            hit |= {"description": what, "text": headline(stop.failure.chain[0])}
        elif stop.text:
            hit |= {"description": stop.text, "text": stop.text}
        self.threads.tell_all()
        self.threads.listed([thread.id])
        self.event(
            "stopped", reason=stop.reason, threadId=thread.id, allThreadsStopped=whole_job, **hit
        )

    def continued(self, thread: Thread) -> None:
        self.forget_stop()
        self.event("continued", threadId=thread.id, allThreadsContinued=True)

    def thread_changed(self, thread: Thread, started: bool) -> None:
        (self.threads.started if started else self.threads.ended)(thread.id)

    def breakpoint_changed(self, breakpoint: Breakpoint) -> None:
        if breakpoint.id in self.known_breakpoints:
            self.event("breakpoint", reason="changed", breakpoint=self.describe(breakpoint))

    def logged(self, breakpoint: Breakpoint, text: str) -> None:
        """The job does not wait for a slow client here, as it does with its own output."""
        if self._left_out or self._is_behind():
            self._leave_out()
        else:
            place = self._place_of(breakpoint)
            self.event("output", category="console", output=text + "\n", **place)

    def printed(self, text: str) -> None:
        self.event("output", category="stdout", output=text)

    def say(self, text: str, without_data: str | None = None) -> None:
        """A text that quotes the job's data comes with a wording that is fit for a log."""
        data = {} if without_data is None else {"data": {"withoutData": without_data + "\n"}}
        self.event("output", category="console", output=text + "\n", **data)

    async def await_shown(self) -> None:
        """Only our terminal writes to the job's own stderr, and knows this request."""
        if self.is_our_terminal and not self._departure.done():
            await asyncio.sleep(0)  # events are sent on the loop's next turn
            answer = self._ask("flowdap/shown", {})
            await asyncio.wait([answer, self._departure], return_when=asyncio.FIRST_COMPLETED)

    def _is_behind(self) -> bool:
        return self._connection.backlog > BEHIND_BYTES

    def _leave_out(self) -> None:
        if not self._left_out:
            self._catching_up = asyncio.create_task(self._own_up())
        self._left_out += 1

    async def _own_up(self) -> None:
        await self._connection.drain()
        self._say_what_was_left_out()

    def _say_what_was_left_out(self) -> None:
        count, self._left_out = self._left_out, 0
        if count:
            self.say(f"Left out {counted(count, 'message')} of log points while the client lagged.")

    # For the job

    def process_started(self, name: str, pid: int, how: str = "launch") -> None:
        self.event("process", name=name, systemProcessId=pid, startMethod=how)

    async def output(self, category: str, text: str) -> None:
        if text:
            self.event("output", category=category, output=text)
            await self._connection.drain()

    async def run_in_terminal(self, config: LaunchConfig, argv: list[str]) -> None:
        kind = "external" if config.console == "externalTerminal" else "integrated"
        arguments = {"kind": kind, "title": "flowdap", "cwd": config.directory, "args": argv}
        if not (response := await self._ask("runInTerminal", arguments)).get("success"):
            raise Problem.TERMINAL_FAILED(detail=response.get("message"))
