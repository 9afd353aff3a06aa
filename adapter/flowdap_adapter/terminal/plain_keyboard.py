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
        text += "\n" * ("\n" in text)
        while grammar.is_unfinished(text):
            more = await self._read_line("... ".rjust(len(self._prompt)))
            text += f"\n{more}\n" if "\n" in more else f"\n{more}"  # a paste is whole
        return text

    async def _read_line(self, prompt: str) -> str:
        self._screen.write(prompt)
        await self._await_keys()
        with suppress(OSError):
            if line := os.read(self._keys.fileno(), 1 << 16):
                return line.decode(self._keys.encoding, "replace").removesuffix("\n")
        raise Quit

    async def _await_keys(self) -> None:
        loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._keys, is_ready.set)
        try:
            await is_ready.wait()
        finally:
            loop.remove_reader(self._keys)
