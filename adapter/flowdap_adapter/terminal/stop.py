"""One stop of the job, and the thread and frame that the user is looking at."""

import asyncio
from contextlib import suppress

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.terminal.link import Link, Refused


class Stop:
    def __init__(self, link: Link, event: Json) -> None:
        self.event = event
        self.is_over = asyncio.Event()
        self.thread: int = event["threadId"]
        self.frames: list[Json] = []
        """Innermost first."""
        self.depth = 0
        self.listed = range(0)
        """The lines that `list` last showed of this frame."""
        self._link = link

    @property
    def frame(self) -> Json:
        if not self.frames:
            raise Refused("This thread is not in your code. `threads` lists the others.")
        return self.frames[self.depth]

    @property
    def path(self) -> str | None:
        return self.frame["source"]["path"] if self.frames else None

    async def select_thread(self, thread: int) -> None:
        self.frames = (await self._link.request("stackTrace", threadId=thread))["stackFrames"]
        self.thread = thread
        self.select_frame(0)

    def select_frame(self, depth: int) -> None:
        self.depth, self.listed = depth, range(0)

    async def resume(self, request: str = "continue") -> None:
        """The stop remains if the adapter refuses."""
        await self._link.request(request, threadId=self.thread)
        self.is_over.set()

    async def restart_frame(self) -> None:
        """The call that the selected frame is part of."""
        await self._link.request("restartFrame", frameId=self.frame["id"])
        self.is_over.set()

    async def exception(self) -> Json:
        return await self._link.request("exceptionInfo", threadId=self.event["threadId"])

    async def find_watch(self, name: str) -> Json:
        found = await self._link.request("dataBreakpointInfo", name=name, frameId=self.frame["id"])
        if found["dataId"] is None:
            raise Refused(found["description"])
        return found

    async def threads(self) -> dict[int, str]:
        return {
            each["id"]: each["name"] for each in (await self._link.request("threads"))["threads"]
        }

    async def evaluate(self, source: str) -> Json:
        frame = {} if source.startswith("%") and not self.frames else {"frameId": self.frame["id"]}
        value = await self._link.request("evaluate", expression=source, context="repl", **frame)
        if source.startswith("%"):
            # If it has resumed the job, the event that says so comes before this answer.
            with suppress(Refused):
                await self.threads()
        return value

    async def complete(self, line: str) -> list[Json]:
        frame = {"frameId": self.frame["id"]} if self.frames else {}
        column = len(line.encode("utf-16-le", "replace")) // 2 + 1
        body = await self._link.request("completions", text=line, column=column, **frame)
        return list(body["targets"])

    async def scope(self, name: str) -> list[Json]:
        """Empty if the frame has none of that name."""
        for scope in (await self._link.request("scopes", frameId=self.frame["id"]))["scopes"]:
            if scope["name"] == name:
                return await self.children(scope)
        return []

    async def children(self, value: Json) -> list[Json]:
        reference = value["variablesReference"]
        body = await self._link.request("variables", variablesReference=reference)
        return list(body["variables"])
