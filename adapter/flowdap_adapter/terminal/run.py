"""`flowdap run`: hosts an adapter, launches a job through it, and lends the job this terminal."""

import asyncio
import os
import socket
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from flowdap_adapter.dap.connection import Connection, Json
from flowdap_adapter.dap.server import serve
from flowdap_adapter.terminal.breakpoints import Spec
from flowdap_adapter.terminal.frontend import Frontend
from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.screen import Screen

_NOT_STARTED = 2


def run(launch: Json, breakpoints: Sequence[str], commands: Sequence[str]) -> int:
    """`launch` holds the keys of a `launch` request. Returns the status to exit with."""
    return asyncio.run(_run(launch, breakpoints, commands))


async def _run(launch: Json, breakpoints: Sequence[str], commands: Sequence[str]) -> int:
    screen = Screen()
    ours, theirs = socket.socketpair()
    connection = Connection(*await asyncio.open_connection(sock=ours))
    link = Link(connection)
    frontend = Frontend(link, screen, commands)
    frontend.handle_signals()
    try:
        async with _hosting(link, frontend, theirs):
            await _launch(link, frontend, launch)
            for text in breakpoints:
                await _set_breakpoint(frontend, screen, text, launch.get("program"))
            await link.request("configurationDone")
            await frontend.follow()
    except Refused as refusal:
        screen.note(str(refusal))
        return _NOT_STARTED
    finally:
        await connection.close()
    for each in frontend.breakpoints:
        if each.is_pending:
            screen.note(f"{each} never bound: no UDF or function of that name was loaded.")
    if frontend.left_by:
        return 128 + frontend.left_by
    return 1 if frontend.exit_code is None else frontend.exit_code


@asynccontextmanager
async def _hosting(link: Link, frontend: Frontend, adapter: socket.socket) -> AsyncIterator[None]:
    """No process of the job is left afterwards."""
    launchers: list[subprocess.Popen[bytes]] = []

    def run_in_terminal(arguments: Json) -> Json:
        # In a session of its own, the job keeps our streams but is out of Ctrl-C's reach.
        launcher = subprocess.Popen(arguments["args"], cwd=arguments["cwd"], start_new_session=True)
        launchers.append(launcher)
        return {"processId": launcher.pid}

    link.reverse_requests["runInTerminal"] = run_in_terminal
    serving = asyncio.create_task(serve(*await asyncio.open_connection(sock=adapter)))
    listening = asyncio.create_task(link.listen(frontend.on_event))
    try:
        yield
    finally:
        link.post("disconnect")
        await asyncio.gather(serving, listening)
        for launcher in launchers:
            launcher.terminate()  # its job has ended, or else it has not yet been given one
            launcher.wait()


async def _launch(link: Link, frontend: Frontend, launch: Json) -> None:
    await link.request(
        "initialize", clientID="flowdap", adapterID="flowdap", supportsRunInTerminalRequest=True
    )
    await link.request("launch", **launch, console="integratedTerminal", cwd=os.getcwd())
    await frontend.is_initialized.wait()


async def _set_breakpoint(
    frontend: Frontend, screen: Screen, text: str, program: str | None
) -> None:
    try:
        new = await frontend.breakpoints.add(Spec.parse(text, program))
    except Refused as refusal:
        raise Refused(f"Cannot set -b {text!r}. {refusal}") from None
    if new.is_pending:
        screen.note(f"{new} waits for a UDF or function of that name to be loaded.")
    elif new.line != new.spec.line:
        screen.note(f"{new} has moved from line {new.spec.line}, where no code starts.")
