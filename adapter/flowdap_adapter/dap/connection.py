"""DAP messages over a pair of streams, for either end of a session."""

import asyncio
import itertools
import json
from typing import Any

MAX_MESSAGE_BYTES = 16 * 1024 * 1024

_HEADER_BYTES = 1024

Json = dict[str, Any]


class Malformed(Exception):
    """One message could not be read. The next one may be fine."""


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._sequence = itertools.count(1)
        self._skipped = b""
        self._is_lost = False
        self.limit: float = MAX_MESSAGE_BYTES

    def send(self, message: Json) -> int:
        """Returns the `seq` that the message was given."""
        seq = next(self._sequence)
        body = json.dumps({"seq": seq, **message}).encode()
        if not self._writer.is_closing():
            self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return seq

    @property
    def backlog(self) -> int:
        """The bytes that wait here for the peer to read."""
        return self._writer.transport.get_write_buffer_size()

    async def drain(self) -> None:
        """Waits while the peer is behind with its reading."""
        try:
            await self._writer.drain()
        except ConnectionError:
            self._writer.close()

    async def receive(self) -> Json | None:
        """None when the peer has gone."""
        try:
            body = await self._read_body(await self._read_length())
        except (asyncio.IncompleteReadError, ConnectionError):
            return None
        try:
            message = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise Malformed(f"its body is not JSON ({error})") from None
        if not isinstance(message, dict):
            raise Malformed("its body is not a JSON object")
        return message

    async def close(self) -> None:
        """Sends what is still buffered first."""
        self._writer.transport.set_write_buffer_limits(0)
        await self.drain()
        self._writer.close()

    def finish_sending(self) -> None:
        if not self._writer.is_closing():
            self._writer.write_eof()

    def abort(self) -> None:
        """For a peer that has stopped reading."""
        if self.backlog:
            self._writer.transport.abort()

    async def _read_header(self) -> bytes:
        while True:
            try:
                header = self._skipped + await self._reader.readuntil(b"\r\n\r\n")
            except asyncio.LimitOverrunError as error:
                # Its end is kept, since the next message's header may have begun there.
                self._skipped += await self._reader.readexactly(error.consumed)
                self._skipped = self._skipped[-_HEADER_BYTES:]
                if not self._is_lost:
                    self._is_lost = True
                    raise Malformed("its header never ends") from None
            else:
                self._skipped, self._is_lost = b"", False
                return header

    async def _read_length(self) -> int:
        header = await self._read_header()
        # The last one, as what is left of an unreadable message may come first.
        _, found, rest = header.lower().rpartition(b"content-length:")
        digits = rest.partition(b"\r\n")[0].strip()
        if not (found and digits.isdigit() and len(digits) < 20):
            raise Malformed("its header has no valid Content-Length")
        return int(digits)

    async def _read_body(self, length: int) -> bytes:
        if length > self.limit:
            self._is_lost = True  # the length may be a lie, so look for the next header
            raise Malformed(f"at {length:,} bytes it is over the limit of {MAX_MESSAGE_BYTES:,}")
        return await self._reader.readexactly(length)
