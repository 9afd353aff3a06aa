"""How a stop, its stack and its values look."""

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.terminal.breakpoints import Breakpoints
from flowdap_adapter.terminal.link import Refused
from flowdap_adapter.terminal.screen import Screen, Style, one_line
from flowdap_adapter.terminal.source import short_path, show_source
from flowdap_adapter.terminal.stop import Stop

_CONTEXT_LINES = 3
_ROW_LINES = 3
_MESSAGE_LINES = 20
_CONTRACT = "Broken contract"
"""A stop's description. Its break mode is that of the `raised` filter."""
_HINTS = {
    _CONTRACT: "Edit and save the code, then %retry. Or %return EXPR, or c to pass it on.",
    "userUnhandled": "Edit and save the code, then %retry. Or %skip, %return EXPR, or c to fail.",
    "unhandled": "This is about to end the job. c lets it.",
}


class Display:
    def __init__(self, screen: Screen, breakpoints: Breakpoints) -> None:
        self._screen = screen
        self._breakpoints = breakpoints

    async def stop(self, stop: Stop) -> None:
        self._screen.line()  # the job may have left a line unfinished
        await self.thread(stop, stop.thread, f"stopped: {self._reason(stop.event)}")
        if stop.event["reason"] == "exception":
            self._exception(stop.event, await stop.exception())
        elif text := stop.event.get("text"):
            self._screen.line(self._screen.paint(text, Style.MARK))

    async def bare_stop(self, stop: Stop) -> None:
        """For a log: no row, and no message or watched value, which may quote one."""
        reason = self._reason(stop.event)
        if stop.event["reason"] == "exception":
            reason += f" {(await stop.exception())['exceptionId']}"
        self._screen.line()
        await self._arrive(stop, stop.thread, f"stopped: {reason}")

    async def thread(self, stop: Stop, thread: int, remark: str = "") -> None:
        """Selects it too."""
        await self._arrive(stop, thread, remark)
        await self._row(stop)

    async def _arrive(self, stop: Stop, thread: int, remark: str) -> None:
        screen = self._screen
        name = (await stop.threads()).get(thread)
        if name is None:
            raise Refused(f"There is no thread {thread}. `threads` lists them.")
        screen.line(screen.paint(name, Style.STRONG), remark and f" {remark}")
        await stop.select_thread(thread)
        self.frame(stop)

    def frame(self, stop: Stop) -> None:
        line = stop.frame["line"]
        self._place(stop.frame, is_current=True)
        try:
            self.source(stop, range(line - _CONTEXT_LINES, line + _CONTEXT_LINES + 1))
        except Refused as refusal:
            self._screen.line(self._screen.paint(f"  {refusal}", Style.FAINT))

    def source(self, stop: Stop, lines: range) -> range:
        path, current = stop.frame["source"]["path"], stop.frame["line"]
        return show_source(self._screen, path, lines, current, self._breakpoints.lines_in(path))

    def stack(self, stop: Stop) -> None:
        current = stop.frame
        for frame in reversed(stop.frames):
            self._place(frame, is_current=frame is current)

    def variable(self, variable: Json, width: int, indent: str = "") -> None:
        name = self._screen.paint(one_line(variable["name"], width), Style.NAME)
        self._screen.line(indent, name, " = ", one_line(variable["value"], width))

    def _place(self, frame: Json, is_current: bool) -> None:
        screen = self._screen
        place = f"{short_path(frame['source']['path'])}:{frame['line']}"
        style = Style.FAINT if frame.get("presentationHint") == "subtle" else Style.NAME
        screen.line("> " if is_current else "  ", screen.paint(place, style), " in ", frame["name"])

    async def _row(self, stop: Stop) -> None:
        if variables := await stop.scope("Row"):
            row, *whereabouts = variables
            self.variable(row, _ROW_LINES * self._screen.size.columns - 10)
            if facts := ", ".join(f"{each['name']} {each['value']}" for each in whereabouts):
                self._screen.line(self._screen.paint(f"      {facts}", Style.FAINT))

    def _exception(self, event: Json, info: Json) -> None:
        screen = self._screen
        separator = ": " if info["details"]["message"] else "\n"
        lines = f"{info['exceptionId']}{separator}{info['description']}".splitlines()
        if len(lines) > _MESSAGE_LINES:  # engines quote whole tracebacks
            half = _MESSAGE_LINES // 2
            lines[half:-half] = [f"... {len(lines) - 2 * half:,} more lines ..."]
        screen.line(screen.paint("\n".join(lines), Style.ERROR))
        if hint := _HINTS.get(event.get("description", "")) or _HINTS.get(info["breakMode"]):
            screen.line(screen.paint(hint, Style.FAINT))

    def _reason(self, event: Json) -> str:
        hits = map(self._breakpoints.by_id, event.get("hitBreakpointIds", ()))
        kind = _CONTRACT.lower() if event.get("description") == _CONTRACT else event["reason"]
        reason = ", ".join(hit.title.lower() for hit in hits if hit) or kind
        return reason + ("" if event.get("allThreadsStopped") else " (the other threads run on)")
