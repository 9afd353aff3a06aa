"""The client's end of a DAP session: requests that can be awaited, and events in their order."""

import asyncio
from collections.abc import Callable

from flowdap_adapter.dap.connection import Connection, Json


class Refused(Exception):
    """Why something that the user asked for was not done, in words for them."""


class Link:
    def __init__(self, connection: Connection) -> None:
        self.reverse_requests: dict[str, Callable[[Json], Json]] = {}
        self._connection = connection
        self._responses: dict[int, asyncio.Future[Json]] = {}
        self._is_closed = False

    async def request(self, command: str, /, **arguments: object) -> Json:
        """Returns the body of the response."""
        if self._is_closed:
            raise Refused("The session has ended.")
        seq = self.post(command, **arguments)
        future = self._responses[seq] = asyncio.get_running_loop().create_future()
        try:
            response = await future
        except asyncio.CancelledError:
            self.post("cancel", requestId=seq)
            raise
        finally:
            del self._responses[seq]
        if not response["success"]:
            raise Refused(response["message"])
        return response.get("body") or {}

    def post(self, command: str, /, **arguments: object) -> int:
        """Sends a request whose response is of no interest."""
        request = {"type": "request", "command": command, "arguments": arguments}
        return self._connection.send(request)

    def cancel_requests(self) -> None:
        for seq in self._responses:
            self.post("cancel", requestId=seq)

    async def listen(self, on_event: Callable[[str, Json], None]) -> None:
        """Returns when the adapter has gone. Its last event is always `terminated`."""
        try:
            while (message := await self._connection.receive()) is not None:
                match message["type"]:
                    case "event":
                        on_event(message["event"], message.get("body") or {})
                    case "response":
                        self._settle(message["request_seq"], message)
                    case "request":
                        self._answer(message)
        finally:
            self._is_closed = True
            for seq in self._responses:
                self._settle(seq, {"success": False, "message": "The session has ended."})
            on_event("terminated", {})

    def _settle(self, seq: int, response: Json) -> None:
        if (future := self._responses.get(seq)) and not future.done():
            future.set_result(response)

    def _answer(self, request: Json) -> None:
        command = request["command"]
        response = {"type": "response", "request_seq": request["seq"], "command": command}
        try:
            body = self.reverse_requests[command](request["arguments"])
            response |= {"success": True, "body": body}
        except (KeyError, OSError) as error:
            response |= {"success": False, "message": str(error)}
        self._connection.send(response)
