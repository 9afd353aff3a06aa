"""What each line typed at the prompt does."""

import textwrap
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from flowdap_adapter.coordinator import commands as console
from flowdap_adapter.terminal import grammar
from flowdap_adapter.terminal.breakpoints import Breakpoint, Breakpoints, Spec, split_condition
from flowdap_adapter.terminal.display import Display
from flowdap_adapter.terminal.filters import Filters
from flowdap_adapter.terminal.link import Refused
from flowdap_adapter.terminal.screen import Screen, Style
from flowdap_adapter.terminal.stop import Stop

_PAGE_LINES = 11
_PDB_ONLY = frozenset(
    {"args", "condition", "disable", "display", "enable", "ignore", "interact", "jump"}
    | {"ll", "longlist", "tbreak", "unt", "until", "whatis"}
)
_OTHER_INPUT = """
Anything else runs as Python in the selected frame, where `row` is the UDF's input.
Start with ! if it looks like a command. An empty line repeats a step or a listing.
%retry, %skip and %return end a call; %help lists the other % commands.
Tab completes. Ctrl-C pauses, or cancels what is blocked."""


class Quit(Exception):
    """The user is done with the job."""


class Interpreter:
    def __init__(
        self, screen: Screen, breakpoints: Breakpoints, filters: Filters, display: Display
    ) -> None:
        self._screen = screen
        self._breakpoints = breakpoints
        self._filters = filters
        self._display = display
        self._repeatable = ""

    async def run(self, stop: Stop, text: str) -> None:
        text = text if text.strip() else self._repeatable
        if parts := grammar.split_command(text, COMMANDS):
            name, argument = parts
            command = COMMANDS[name]
            if argument and not command.argument:
                raise Refused(f"{name} takes no argument.{_suggestion(text)}")
            # Looking at values between steps does not end the run of steps; `continue` does.
            if command.repeats or command.run is Interpreter.resume:
                self._repeatable = name if command.repeats else ""
            await command.run(self, stop, argument)
        elif source := textwrap.dedent(text).strip().removeprefix("!").strip():
            try:
                value = await stop.evaluate(source)
            except Refused as refusal:
                if str(refusal).startswith(("NameError", "SyntaxError")):
                    raise Refused(f"{refusal}{_suggestion(text)}") from None
                raise
            if stop.is_over.is_set():
                self._repeatable = ""
            is_procedure = value.get("type") == "NoneType" and source.endswith(")")
            if value["result"] and not is_procedure:
                self._screen.line(value["result"])

    # Breakpoints

    async def set_breakpoint(self, stop: Stop, argument: str) -> None:
        if argument:
            shown = [await self._breakpoints.add(Spec.parse(argument, stop.path))]
        elif not (shown := list(self._breakpoints)):
            self._screen.line("There are no breakpoints.")
        for each in shown:
            self._screen.line(str(each), " (not loaded yet)" if each.is_pending else "")

    async def watch(self, stop: Stop, argument: str) -> None:
        name, condition = split_condition(argument)
        if not name:
            raise Refused("Give a local or an attribute to watch, as in: watch self.total")
        spec = Spec(condition=condition, watch=await stop.find_watch(name))
        self._screen.line(str(await self._breakpoints.add(spec)))

    async def catch(self, stop: Stop, argument: str) -> None:
        if argument:
            await self._filters.change(argument)
        for line in self._filters.describe():
            self._screen.line(line)

    async def clear(self, stop: Stop, argument: str) -> None:
        chosen = [
            each
            for word in (argument.split() if argument[:1].isdecimal() else [argument])
            for each in self._breakpoints_called(word, stop)
        ]
        await self._breakpoints.remove(chosen)
        for each in chosen:
            self._screen.line(f"{each} is cleared.")

    def _breakpoints_called(self, word: str, stop: Stop) -> list[Breakpoint]:
        found = list(self._breakpoints)
        if word.isdecimal():
            found = [each for each in found if str(each.number) == word]
        elif word:
            path, line, udf, *_ = Spec.parse(word, stop.path)
            found = [
                each
                for each in found
                if (each.spec.path, each.spec.udf) == (path, udf)
                and line in (each.line, each.spec.line)
            ]
        if not found:
            raise Refused(
                f"There is no breakpoint {word}." if word else "There are no breakpoints."
            )
        return found

    # Moving

    async def resume(self, stop: Stop, argument: str) -> None:
        await stop.resume()

    async def step_over(self, stop: Stop, argument: str) -> None:
        await stop.resume("next")

    async def step_in(self, stop: Stop, argument: str) -> None:
        await stop.resume("stepIn")

    async def step_out(self, stop: Stop, argument: str) -> None:
        await stop.resume("stepOut")

    async def restart(self, stop: Stop, argument: str) -> None:
        await stop.restart_frame()

    async def quit(self, stop: Stop, argument: str) -> None:
        raise Quit

    # Looking

    async def print(self, stop: Stop, argument: str) -> None:
        self._screen.line((await stop.evaluate(_required(argument)))["result"])

    async def pretty_print(self, stop: Stop, argument: str) -> None:
        value = await stop.evaluate(_required(argument))
        text, width = value["result"], self._screen.size.columns
        is_opaque = text.startswith("<")
        if "\n" in text or not value["variablesReference"] or (len(text) < width and not is_opaque):
            self._screen.line(text)
            return
        children = await stop.children(value)
        self._screen.line(text if is_opaque or not children else value["type"])
        for child in children:
            self._display.variable(child, 2 * width, indent="  ")

    async def list_source(self, stop: Stop, argument: str) -> None:
        first, comma, last = argument.partition(",")
        if comma:
            start, end = _number(first), _number(last)
            lines = range(start, start + end + 1 if end < start else end + 1)
        elif stop.listed and not argument:
            lines = range(stop.listed.stop, stop.listed.stop + _PAGE_LINES)
        else:
            middle = stop.frame["line"] if argument in ("", ".") else _number(argument)
            start = max(middle - _PAGE_LINES // 2, 1)
            lines = range(start, start + _PAGE_LINES)
        shown = self._display.source(stop, lines)
        stop.listed = shown or stop.listed
        if shown.stop < lines.stop:
            self._screen.line(self._screen.paint("[EOF]", Style.FAINT))

    async def where(self, stop: Stop, argument: str) -> None:
        self._display.stack(stop)

    async def up(self, stop: Stop, argument: str) -> None:
        self._move(stop, _number(argument or "1"), "outermost")

    async def down(self, stop: Stop, argument: str) -> None:
        self._move(stop, -_number(argument or "1"), "innermost")

    def _move(self, stop: Stop, by: int, end: str) -> None:
        depth = max(min(stop.depth + by, len(stop.frames) - 1), 0)
        if by and stop.frames and depth == stop.depth:
            raise Refused(f"This is the {end} frame.")
        stop.select_frame(depth)
        self._display.frame(stop)

    async def thread(self, stop: Stop, argument: str) -> None:
        if argument:
            await self._display.thread(stop, _number(argument))
            return
        for number, name in (await stop.threads()).items():
            self._screen.line(">" if number == stop.thread else " ", f"{number:>3}  ", name)

    async def help(self, stop: Stop, argument: str) -> None:
        if argument and argument not in COMMANDS:
            raise Refused(f"There is no command {argument}.")
        for command in [COMMANDS[argument]] if argument else _TABLE:
            usage = f"{', '.join(command.names.split()[:2])} {command.argument}"
            self._screen.line(self._screen.paint(f"{usage:<30}", Style.NAME), command.summary)
        if not argument:
            self._screen.line(_OTHER_INPUT)


def _suggestion(text: str) -> str:
    """For a line that did not work, and may have been meant as a command."""
    word = text.split()[0]
    if console.PREFIX + word in console.COMMANDS:
        return f"\nDid you mean {console.PREFIX}{text.strip()}?"
    return f"\nflowdap lacks pdb's {word}. help lists its commands." if word in _PDB_ONLY else ""


def _number(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 18:
        raise Refused(f"Expected a number, not {text.strip()!r}.")
    return int(text)


def _required(expression: str) -> str:
    if not expression:
        raise Refused("Give an expression to print.")
    return expression


class Command(NamedTuple):
    names: str
    argument: str
    run: Callable[[Interpreter, Stop, str], Awaitable[None]]
    summary: str
    repeats: bool = False


_I = Interpreter
_TABLE = [
    Command("c continue cont", "", _I.resume, "Resume the job."),
    Command("n next", "", _I.step_over, "Run this thread to its next line.", repeats=True),
    Command("s step", "", _I.step_in, "The same, but into calls.", repeats=True),
    Command("r return", "", _I.step_out, "Run until this function returns.", repeats=True),
    Command("restart", "", _I.restart, "Apply edits, and stop at the start of this call again."),
    Command(
        "b break", "[PLACE [if COND]]", _I.set_breakpoint, "Break at [FILE:]LINE or UDF; or list."
    ),
    Command("watch", "NAME [if COND]", _I.watch, "Stop when it changes. COND sees old and new."),
    Command("catch", "[FILTER [if COND|off]]", _I.catch, "Choose which exceptions stop; or list."),
    Command("cl clear", "[N... | PLACE]", _I.clear, "Clear these breakpoints, or all."),
    Command("p", "EXPR", _I.print, "Print a value."),
    Command("pp", "EXPR", _I.pretty_print, "Print it, with an item on each line if it is long."),
    Command("l list", "[FIRST[, LAST] | .]", _I.list_source, "Show more source.", repeats=True),
    Command("w where bt", "", _I.where, "Show the stack."),
    Command("u up", "[COUNT]", _I.up, "Select the calling frame."),
    Command("d down", "[COUNT]", _I.down, "Select the called frame."),
    Command("thread threads", "[N]", _I.thread, "List the threads, or switch to one."),
    Command(
        "q quit exit", "", _I.quit, "End a job that you ran, or leave one that you attached to."
    ),
    Command("h help ?", "[COMMAND]", _I.help, "Show this."),
]
COMMANDS = {name: command for command in _TABLE for name in command.names.split()}
