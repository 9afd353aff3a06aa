"""A live line of the rows that each UDF has done.

The job writes to the same terminal, and flowdap cannot see when. So the line has the bottom row
to itself, outside the scrolling region, and each update is one write that puts the cursor back.
"""

import asyncio
import os
from contextlib import suppress

from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.screen import Painted, Screen, Style, one_line

_REFRESH_SECONDS = 0.25

_SAVE_CURSOR, _RESTORE_CURSOR = "\x1b7", "\x1b8"
_LEAVE_BOTTOM_ROW = "\x1bD\x1b[A"  # down, scrolling if need be, and up again in the same column
_SCROLL_EVERYTHING = "\x1b[r"
_ERASE_ROW, _ERASE_BELOW = "\x1b[2K", "\x1b[J"
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"


class ProgressLine:
    def __init__(self, link: Link, screen: Screen) -> None:
        self._link = link
        self._screen = screen
        self._drawn_for: os.terminal_size | None = None

    async def show(self) -> None:
        """Until cancelled."""
        try:
            while self._screen.can_draw:
                await asyncio.sleep(_REFRESH_SECONDS)
                udfs = (await self._link.request("flowdap/progress"))["udfs"]
                if udfs and _is_in_foreground():
                    self._draw("  ".join(f"{udf['name']} {udf['rows']:,}" for udf in udfs))
        except Refused:
            pass  # the job has ended
        finally:
            self.erase()

    def erase(self) -> None:
        if self._drawn_for:
            # A resize may have moved the line, but only to somewhere below the cursor.
            is_in_place = self._drawn_for == self._screen.size
            row = f"\x1b[{self._drawn_for.lines}H{_ERASE_ROW}" if is_in_place else ""
            self._send(_elsewhere(_SCROLL_EVERYTHING + row), "" if is_in_place else _ERASE_BELOW)
            self._drawn_for = None

    def _draw(self, counts: str) -> None:
        size = self._screen.size
        if size != self._drawn_for:
            self.erase()
            if size.lines < 3:
                return
            self._send(_LEAVE_BOTTOM_ROW, _elsewhere(f"\x1b[1;{size.lines - 1}r"))
            self._drawn_for = size
        text = one_line(f"rows done: {counts}  (Ctrl-C pauses)", size.columns - 1)
        text = _NO_WRAP + self._screen.paint(text, Style.FAINT) + _WRAP
        self._send(_elsewhere(f"\x1b[{size.lines}H{_ERASE_ROW}{text}"))

    def _send(self, *sequences: str) -> None:
        self._screen.write(Painted("".join(sequences)))


def _elsewhere(sequence: str) -> str:
    return _SAVE_CURSOR + sequence + _RESTORE_CURSOR


def _is_in_foreground() -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(2) == os.getpgrp()
    return True  # a terminal without job control
