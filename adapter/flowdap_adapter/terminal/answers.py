"""Where the answers to the prompt come from: the `-c` commands, then the keyboard if any."""

import os
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from flowdap_adapter.terminal.piped import PipedKeyboard
from flowdap_adapter.terminal.plain_keyboard import PlainKeyboard
from flowdap_adapter.terminal.screen import Screen, Style
from flowdap_adapter.terminal.stop import Stop

if TYPE_CHECKING:
    from flowdap_adapter.terminal.keyboard import Keyboard

PROMPT = "(flowdap) "


class Answers:
    def __init__(self, screen: Screen, commands: Iterable[str], *, is_piped: bool = False) -> None:
        self._screen = screen
        self._commands = deque(commands)
        self._is_piped = is_piped
        self._keys = sys.stdin if is_piped else _open_keys() if screen.is_terminal else None

    @property
    def can_run_out(self) -> bool:
        return self._keys is None

    @property
    def have_run_out(self) -> bool:
        return not self._commands and self.can_run_out

    async def next(self, stop: Stop) -> str:
        if not self._commands:
            return await self._keyboard.read(stop)
        command = self._commands.popleft()
        self._screen.line(self._screen.paint(PROMPT, Style.STRONG), command)
        return command

    @cached_property
    def _keyboard(self) -> "Keyboard | PlainKeyboard":
        assert self._keys
        self._screen.line(self._screen.paint("Type help for the commands.", Style.FAINT))
        if self._is_piped:
            return PipedKeyboard(self._screen, self._keys, PROMPT)
        if not self._screen.can_draw:
            return PlainKeyboard(self._screen, self._keys, PROMPT)
        from flowdap_adapter.terminal.keyboard import Keyboard

        return Keyboard(self._screen, self._keys, PROMPT)


def _open_keys() -> TextIO | None:
    """A file or a pipe on standard input is the job's alone."""
    if os.isatty(0):
        return sys.stdin
    with suppress(OSError):
        return open("/dev/tty", encoding=sys.stderr.encoding)
    return None
