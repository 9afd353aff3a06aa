"""Where the adapter meets its clients: standard streams, or a loopback port."""

import asyncio
import os
import signal
import stat
import sys
from collections.abc import Coroutine
from contextlib import suppress

from flowdap_adapter.dap.server import serve


def serve_stdio() -> None:
    for stream in (sys.stdin, sys.stdout):
        mode = os.fstat(stream.fileno()).st_mode
        # asyncio refuses a file, and would wait on /dev/null for ever.
        if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or stream.isatty()):
            sys.exit(f"flowdap adapter: {stream.name} must be a pipe or a socket. Or use --port.")
    asyncio.run(_until_signalled(_serve_stdio()))


def serve_port(port: int, token: str) -> None:
    asyncio.run(_until_signalled(_serve_port(port, token)))


async def _serve_stdio() -> None:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin.buffer)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout.buffer
    )
    await serve(reader, asyncio.StreamWriter(transport, protocol, None, loop))


async def _serve_port(port: int, token: str) -> None:
    async with asyncio.TaskGroup() as sessions:

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            sessions.create_task(serve(reader, writer, token))

        server = await asyncio.start_server(accept, "127.0.0.1", port)
        host, port = server.sockets[0].getsockname()
        print(f"flowdap is listening on {host}:{port}", file=sys.stderr, flush=True)
        try:
            await asyncio.Future()
        finally:
            server.close()


async def _until_signalled(serving: Coroutine[None, None, None]) -> None:
    """A signal ends the sessions in good order, and with them their jobs."""
    task = asyncio.create_task(serving)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with suppress(asyncio.CancelledError):
        await task
