"""The client as the adapter sees it: the events that it is sent, and what it can be asked."""

import asyncio

from flowdap_adapter.coordinator.breakpoints import Breakpoint
from flowdap_adapter.coordinator.filters import headline
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.coordinator.stops import Stop
from flowdap_adapter.dap.connection import Connection, Json
from flowdap_adapter.dap.handles import Handles
from flowdap_adapter.dap.places import Places
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.config import LaunchConfig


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
        self._connection = connection
        self._responses: dict[int, asyncio.Future[Json]] = {}

    def event(self, name: str, /, **body: object) -> None:
        """Sent on the loop's next turn, so that a response goes out before the events it causes."""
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

    def forget_stop(self) -> None:
        self.frames.clear()
        self.variables.clear()

    def describe(self, breakpoint: Breakpoint) -> Json:
        self.known_breakpoints.add(breakpoint.id)
        described: Json = {"id": breakpoint.id, "verified": breakpoint.message is None}
        if breakpoint.message:
            described["message"] = breakpoint.message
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
        self.event(
            "stopped", reason=stop.reason, threadId=thread.id, allThreadsStopped=whole_job, **hit
        )

    def continued(self, thread: Thread) -> None:
        self.forget_stop()
        self.event("continued", threadId=thread.id, allThreadsContinued=True)

    def thread_changed(self, thread: Thread, started: bool) -> None:
        self.event("thread", reason="started" if started else "exited", threadId=thread.id)

    def breakpoint_changed(self, breakpoint: Breakpoint) -> None:
        if breakpoint.id in self.known_breakpoints:
            self.event("breakpoint", reason="changed", breakpoint=self.describe(breakpoint))

    def logged(self, breakpoint: Breakpoint, text: str) -> None:
        self.event("output", category="console", output=text + "\n", **self._place_of(breakpoint))

    def printed(self, text: str) -> None:
        self.event("output", category="stdout", output=text)

    def say(self, text: str, without_data: str | None = None) -> None:
        """A text that quotes the job's data comes with a wording that is fit for a log."""
        data = {} if without_data is None else {"data": {"withoutData": without_data + "\n"}}
        self.event("output", category="console", output=text + "\n", **data)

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
        request = {"type": "request", "command": "runInTerminal", "arguments": arguments}
        future = asyncio.get_running_loop().create_future()
        self._responses[self._connection.send(request)] = future
        if not (response := await future).get("success"):
            raise Problem.TERMINAL_FAILED(detail=response.get("message"))
