"""`flowdap run`: hosts an adapter, launches a job through it, and lends the job this terminal."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from flowdap_adapter.dap.connection import Connection, Json
from flowdap_adapter.dap.server import serve
from flowdap_adapter.launch.standby import Standby
from flowdap_adapter.terminal.answers import Answers
from flowdap_adapter.terminal.breakpoints import Spec
from flowdap_adapter.terminal.frontend import Frontend
from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.screen import Screen

_NOT_STARTED = 2


class Plan(NamedTuple):
    launch: Json
    """The keys of a `launch` request."""
    breakpoints: Sequence[str]
    catches: Sequence[str]
    commands: Sequence[str]


def run(plan: Plan, launcher: Standby) -> int:
    """Returns the status to exit with."""
    return asyncio.run(_run(plan, launcher))


async def _run(plan: Plan, launcher: Standby) -> int:
    screen = Screen()
    ours, theirs = socket.socketpair()
    connection = Connection(*await asyncio.open_connection(sock=ours))
    link = Link(connection)
    frontend = Frontend(link, screen, Answers(screen, plan.commands), is_guest=False)
    frontend.handle_signals()
    try:
        async with _hosting(link, frontend, theirs, launcher):
            await _launch(link, frontend, plan.launch)
            await configure(link, frontend, screen, plan)
            await frontend.follow()
    except Refused as refusal:
        screen.note(str(refusal))
        return _NOT_STARTED
    finally:
        await connection.close()
    for each in frontend.breakpoints:
        if each.is_pending and not each.has_failed:
            screen.note(f"{each} never bound. {each.why_pending}")
    if frontend.left_by:
        return 128 + frontend.left_by
    return 1 if frontend.exit_code is None else frontend.exit_code


@asynccontextmanager
async def _hosting(
    link: Link, frontend: Frontend, adapter: socket.socket, launcher: Standby
) -> AsyncIterator[None]:
    """No process of the job is left afterwards."""
    link.reverse_requests["runInTerminal"] = lambda asked: {
        "processId": launcher.run(asked["args"])
    }
    link.reverse_requests["flowdap/shown"] = lambda _: {}  # each event is shown as it comes
    serving = asyncio.create_task(serve(*await asyncio.open_connection(sock=adapter)))
    listening = asyncio.create_task(link.listen(frontend.on_event))
    try:
        yield
    finally:
        link.post("disconnect")
        await asyncio.gather(serving, listening)


async def _launch(link: Link, frontend: Frontend, launch: Json) -> None:
    await initialize(link, frontend, "flowdap run")
    launch = launch | frontend.choose_on_error(launch.get("onError"))
    await link.request("launch", **launch, console="integratedTerminal", cwd=os.getcwd())


async def initialize(link: Link, frontend: Frontend, command: str) -> None:
    capabilities = await link.request(
        "initialize",
        clientID="flowdap",
        clientName=f"{command} (pid {os.getpid()})",
        adapterID="flowdap",
        supportsRunInTerminalRequest=True,
    )
    frontend.filters.learn(capabilities)


async def configure(link: Link, frontend: Frontend, screen: Screen, plan: Plan) -> None:
    await frontend.is_initialized.wait()
    for text in plan.breakpoints:
        await _set_breakpoint(frontend, screen, text, plan.launch.get("program"))
    for text in plan.catches:
        await frontend.filters.change(text)
    await link.request("configurationDone")


async def _set_breakpoint(
    frontend: Frontend, screen: Screen, text: str, program: str | None
) -> None:
    try:
        new = await frontend.breakpoints.add(Spec.parse(text, program))
    except Refused as refusal:
        raise Refused(f"Cannot set -b {text!r}. {refusal}") from None
    if new.is_pending:
        screen.note(f"{new} waits. {new.why_pending}")
    elif new.line != new.spec.line:
        screen.note(f"{new} has moved from line {new.spec.line}, where no code starts.")
