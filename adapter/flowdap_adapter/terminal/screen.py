"""All that flowdap writes. It goes to stderr, and no text can act on the terminal."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from enum import StrEnum

# Control characters but tab and newline, and those that reorder text.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Style(StrEnum):
    PLAIN = ""
    STRONG = "1"
    FAINT = "2"
    ERROR = "31"
    MARK = "1;33"
    NAME = "36"


class Painted(str):
    """Text whose only escape sequences are flowdap's own."""


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int) -> str:
    text = inert(re.sub(r"\s*\n\s*|\t", " ", text))
    return text if len(text) <= width else text[: max(width - 3, 0)] + "..."


class Screen:
    def __init__(self) -> None:
        self.is_terminal = os.isatty(2)
        self.can_draw = self.is_terminal and os.environ.get("TERM") != "dumb"
        self.has_colour = self.can_draw and not os.environ.get("NO_COLOR")
        self.make_room: Callable[[], AbstractContextManager[None]] = nullcontext
        """Entered around each write, so that an open prompt can step aside."""

    @property
    def size(self) -> os.terminal_size:
        with suppress(OSError):
            if all(size := os.get_terminal_size(2)):
                return size
        return os.terminal_size((100, 24))

    def paint(self, text: str, style: Style) -> Painted:
        text = inert(text)
        return Painted(f"\x1b[{style}m{text}\x1b[m" if style and self.has_colour else text)

    def line(self, *parts: str) -> None:
        self.write(*parts, "\n")

    def note(self, text: str) -> None:
        """A message that is no answer to a command, and so may land among the job's output."""
        self.line(self.paint("flowdap: ", Style.NAME), text.rstrip("\n"))

    def error(self, text: str) -> None:
        self.line(self.paint(f"*** {text}", Style.ERROR))

    def write(self, *parts: str) -> None:
        text = "".join(part if isinstance(part, Painted) else inert(part) for part in parts)
        # The job must still be ended in good order once the terminal has hung up.
        with suppress(OSError), self.make_room():
            sys.stderr.write(text)
            sys.stderr.flush()
