"""Lines of a source file, numbered, marked and highlighted."""

import os
import tokenize
from collections.abc import Container

from flowdap_adapter.terminal.link import Refused
from flowdap_adapter.terminal.screen import Painted, Screen, Style, inert


def show_source(
    screen: Screen, path: str, wanted: range, current: int, breakpoints: Container[int]
) -> range:
    """Returns the wanted lines that the file has."""
    lines = _read(path)
    shown = range(max(wanted.start, 1), min(wanted.stop, len(lines) + 1))
    if not shown:
        return shown
    texts = _highlight(lines, shown) if screen.has_colour else [lines[n - 1] for n in shown]
    for number, text in zip(shown, texts, strict=True):
        is_current = number == current
        screen.line(
            screen.paint(f"{number:>5} ", Style.MARK if is_current else Style.FAINT),
            screen.paint("B" if number in breakpoints else " ", Style.ERROR),
            screen.paint("-> " if is_current else "   ", Style.MARK),
            text,
        )
    return shown


def short_path(path: str) -> str:
    relative = os.path.relpath(path) if os.path.isabs(path) else path
    return path if relative.startswith(os.pardir) else relative


def _read(path: str) -> list[str]:
    try:
        with tokenize.open(path) as file:
            return [inert(line.rstrip("\n")).expandtabs() for line in file]
    except (OSError, SyntaxError, UnicodeError):
        raise Refused(f"The source of {short_path(path)} cannot be read.") from None


def _highlight(lines: list[str], shown: range) -> list[str]:
    from rich.console import Console  # a job that never stops does not pay for these
    from rich.syntax import Syntax

    # From the top of the file, since the first line shown may be inside a string.
    code = "\n".join(lines[: shown[-1]]) + "\n"
    syntax = Syntax(code, "python", theme="ansi_dark", background_color="default")
    texts = syntax.highlight(code).split(allow_blank=True)
    console = Console(force_terminal=True, color_system="standard", soft_wrap=True)
    painted: list[str] = []
    for number in shown:
        with console.capture() as capture:
            console.print(texts[number - 1], end="")
        painted.append(Painted(capture.get()))
    return painted
