"""An adapter that has attached only passes messages on, to the process that hosts the job."""

import asyncio
import math
from collections.abc import Callable

from flowdap_adapter.attach import registry
from flowdap_adapter.dap.connection import Connection, Json
from flowdap_adapter.errors import Problem, Refusal

_OURS = 0
"""The `seq` of the `initialize` that is repeated, which the client has had an answer to."""


class Relay:
    def __init__(self, client: Connection, refuse: Callable[[Json, Refusal], None]) -> None:
        self._client = client
        self._refuse = refuse
        self._host: Connection | None = None
        self._unanswered: dict[int, Json] = {}
        self._pumping: asyncio.Task[None] | None = None

    @property
    def is_active(self) -> bool:
        return self._host is not None

    async def attach(self, job: str | int | None, initialize: Json, request: Json) -> None:
        """The host answers the request. If it refuses, the relay is over."""
        found = await registry.find(job)
        try:
            host = self._host = await registry.connect(found)
        except OSError:
            raise Problem.JOB_GONE() from None
        host.limit = math.inf  # what it would send a client directly
        host.send(initialize | {"seq": _OURS})
        self._pumping = asyncio.create_task(self._pump(host))
        await self.forward(request)

    async def forward(self, request: Json) -> None:
        assert self._host is not None
        self._unanswered[request["seq"]] = request
        self._host.send(request)
        await self._host.drain()

    async def close(self) -> None:
        """Returns once the host has let go of the job, and has answered all that it was asked."""
        if self._host:
            self._host.finish_sending()
        if self._pumping:
            await self._pumping

    async def _pump(self, host: Connection) -> None:
        is_over = False
        while (message := await host.receive()) is not None:
            del message["seq"]
            if message["type"] == "response":
                if self._unanswered.pop(message["request_seq"], None) is None:
                    continue
                is_over |= message["command"] == "disconnect"
            is_over |= message.get("event") == "terminated"
            self._client.send(message)
            if message.get("command") == "attach" and not message["success"]:
                is_over = True
                break
            await self._client.drain()
        self._host = None
        await host.close()
        while self._unanswered:
            self._refuse(self._unanswered.popitem()[1], Problem.JOB_GONE())
        if not is_over:
            self._client.send({"type": "event", "event": "terminated", "body": {}})
