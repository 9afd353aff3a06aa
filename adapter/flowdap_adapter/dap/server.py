"""Serves one client: reads its requests, runs their handlers, and answers each exactly once."""

import asyncio
import hmac
import traceback
from typing import TypeVar

import msgspec

from flowdap_adapter.attach.live import LiveJob
from flowdap_adapter.attach.relay import Relay
from flowdap_adapter.dap import arguments
from flowdap_adapter.dap.client import BEHIND_BYTES, Client
from flowdap_adapter.dap.connection import Connection, Json, Malformed
from flowdap_adapter.dap.guest import Guest
from flowdap_adapter.dap.handlers import HANDLERS
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem, Refusal

_T = TypeVar("_T")

# To cancel one of the others would leave it half done.
_CANCELLABLE = frozenset({"evaluate", "setVariable", "variables", "completions", "stackTrace"})

_DEAF_BYTES = 4 * BEHIND_BYTES
"""A client with this much unread is not listened to, or its answers would pile up."""

_PARTING_SECONDS = 5
"""After a signal, how long a client that does not read its last messages may keep us."""


async def serve(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, token: str | None = None
) -> None:
    """Returns when the client has left and its job has ended."""
    connection = Connection(reader, writer)
    await _Server(connection, Session(Client(connection), serve_guest), token).run()


async def serve_guest(
    job: LiveJob, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """It needs no token: only this user can reach the job's socket."""
    connection = Connection(reader, writer)
    await _Server(connection, Guest(Client(connection), job, serve_guest), None).run()


class _Server:
    def __init__(self, connection: Connection, session: Session, token: str | None) -> None:
        self._connection = connection
        self._awaited_token = token
        self._session = session
        self._relay = Relay(connection, self._refuse)
        self._initialize: Json = {"type": "request", "command": "initialize"}
        self._requests: dict[asyncio.Task[None], Json] = {}

    async def run(self) -> None:
        reading = asyncio.create_task(self._read_requests())
        serving = asyncio.create_task(self._close_after(reading))
        # Editors signal an adapter that is already closing, and that must not cut it short.
        while not serving.done():
            try:
                await asyncio.wait([serving])
            except asyncio.CancelledError:
                reading.cancel()
                asyncio.get_running_loop().call_later(_PARTING_SECONDS, self._connection.abort)
        serving.result()

    async def _close_after(self, reading: asyncio.Task[None]) -> None:
        try:
            await reading
        finally:
            self._session.client.note_departure()
            await self._relay.close()
            await self._session.close()
            await asyncio.gather(*self._requests, return_exceptions=True)
            await asyncio.sleep(0)  # events are sent on the loop's next turn
            await self._connection.close()

    async def _read_requests(self) -> None:
        while True:
            try:
                message = await self._connection.receive()
                if message is None:
                    return
                await self._take(message)
            except Malformed as problem:
                if self._awaited_token is not None:  # not a DAP client, such as a web page
                    return
                self._session.client.say(f"Ignored a message from the client: {problem}.")
            else:
                await asyncio.sleep(0)  # lets the request begin before the next is read
                if message.get("command") == "disconnect":
                    return
            if self._connection.backlog > _DEAF_BYTES:
                await self._connection.drain()

    async def _take(self, message: Json) -> None:
        match message:
            case {"type": "response"}:
                self._session.client.responded(message)
            case {"type": "request", "seq": int(seq)} if not isinstance(seq, bool):
                await self._dispatch(message)
            case _:
                raise Malformed("it is not a request with a 'seq'")

    async def _dispatch(self, request: Json) -> None:
        command, session = request.get("command"), self._session
        self._initialize = request if command == "initialize" else self._initialize
        if self._relay.is_active:
            await self._relay.forward(request)
        elif command == "attach" and not (session.job or isinstance(session, Guest)):
            try:
                self._authorize(command, given := request.get("arguments") or {})
                job = _convert(command, given, arguments.Attach).job
                await self._relay.attach(job, self._initialize, request)
            except Refusal as refusal:
                self._refuse(request, refusal)
        else:
            task = asyncio.create_task(self._answer(request))
            self._requests[task] = request
            task.add_done_callback(self._requests.pop)

    def _refuse(self, request: Json, refusal: Refusal) -> None:
        self._connection.send(_response_to(request) | _failure(refusal))

    async def _answer(self, request: Json) -> None:
        response = _response_to(request)
        command = response["command"]
        try:
            body = await self._handle(command, request.get("arguments") or {})
            response |= {"success": True} | ({} if body is None else {"body": body})
        except Refusal as refusal:
            response |= _failure(refusal)
        except UnicodeEncodeError as error:  # JSON can hold half of a surrogate pair
            response |= _failure(Problem.BAD_ARGUMENTS(command=command, detail=error))
        except asyncio.CancelledError:
            response |= _failure(Problem.CANCELLED())
        except Exception as error:
            traceback.print_exc()
            response |= _failure(Problem.INTERNAL(command=command, detail=repr(error)))
        self._connection.send(response)

    async def _handle(self, command: str, given: object) -> Json | None:
        self._authorize(command, given)
        if command == "cancel":
            self._cancel(_convert(command, given, arguments.Cancel))
            return None
        if command not in HANDLERS:
            raise Problem.UNKNOWN_REQUEST(command=command)
        handler = HANDLERS[command]
        return await handler.run(self._session, _convert(command, given, handler.arguments))

    def _authorize(self, command: str, given: object) -> None:
        if self._awaited_token is None or command == "initialize":
            return
        is_start = command in ("launch", "attach")
        token = given.get("token") if is_start and isinstance(given, dict) else None
        offered = token.encode(errors="replace") if isinstance(token, str) else b""
        if not hmac.compare_digest(offered, self._awaited_token.encode(errors="replace")):
            raise Problem.NEEDS_TOKEN()
        self._awaited_token = None

    def _cancel(self, args: arguments.Cancel) -> None:
        for task, request in self._requests.items():
            if request["seq"] == args.request_id and request["command"] in _CANCELLABLE:
                task.cancel()


def _convert(command: str, given: object, kind: type[_T]) -> _T:
    try:
        return msgspec.convert(given, kind)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise Problem.BAD_ARGUMENTS(command=command, detail=error) from None


def _response_to(request: Json) -> Json:
    command = str(request.get("command", ""))
    return {"type": "response", "request_seq": request["seq"], "command": command}


def _failure(refusal: Refusal) -> Json:
    # Clients substitute `{names}` in `format`, and the user's own text may hold braces.
    text = str(refusal)
    error: Json = {"id": refusal.problem.number, "format": text}
    if "{" in text:
        error |= {"format": "{_text}", "variables": {"_text": text}}
    return {"success": False, "message": text, "body": {"error": error}}
