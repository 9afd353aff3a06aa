"""The prompt on a terminal that cannot move its cursor, and so edits each line by itself."""

import asyncio
import os
from contextlib import suppress
from typing import TextIO

from flowdap_adapter.terminal import grammar
from flowdap_adapter.terminal.commands import Quit
from flowdap_adapter.terminal.screen import Screen
from flowdap_adapter.terminal.stop import Stop


class PlainKeyboard:
    def __init__(self, screen: Screen, keys: TextIO, prompt: str) -> None:
        self._screen = screen
        self._keys = keys
        self._prompt = prompt

    async def read(self, stop: Stop) -> str:
        text = await self._read_line(self._prompt)
        while grammar.is_unfinished(text):
            text += "\n" + await self._read_line("... ".rjust(len(self._prompt)))
        return text

    async def _read_line(self, prompt: str) -> str:
        self._screen.write(prompt)
        loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._keys, is_ready.set)
        try:
            await is_ready.wait()
        finally:
            loop.remove_reader(self._keys)
        with suppress(OSError):
            if line := os.read(self._keys.fileno(), 1 << 16):
                return line.decode(self._keys.encoding, "replace").removesuffix("\n")
        raise Quit
