"""The prompt of `flowdap.debug()`, which shows this process's stderr and answers on its stdin."""

import json

from flowdap.wire.handshake import CUE
from flowdap_adapter.terminal.commands import Quit
from flowdap_adapter.terminal.plain_keyboard import PlainKeyboard
from flowdap_adapter.terminal.screen import Painted, Screen


def cue(screen: Screen, prompt: str | None) -> None:
    """With no prompt: the breakpoints are set."""
    screen.line(Painted(CUE), json.dumps(prompt))


class PipedKeyboard(PlainKeyboard):
    async def _read_line(self, prompt: str) -> str:
        cue(self._screen, prompt)
        await self._await_keys()
        if line := self._keys.readline():
            return str(json.loads(line))
        raise Quit
