"""The prompt on a terminal: line editing, history and completion. Slow to import."""

import os
import re
import sys
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.data_structures import Size
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output.vt100 import Vt100_Output

from flowdap_adapter.terminal import grammar
from flowdap_adapter.terminal.commands import COMMANDS, Quit
from flowdap_adapter.terminal.link import Refused
from flowdap_adapter.terminal.screen import Screen, inert
from flowdap_adapter.terminal.stop import Stop

_INDENT = "    "


class Keyboard:
    def __init__(self, screen: Screen, keys: TextIO, prompt: str) -> None:
        self._screen = screen
        self._session: PromptSession[str] = PromptSession(
            [("bold" if screen.has_colour else "", prompt)],
            multiline=True,
            prompt_continuation="... ".rjust(len(prompt)),
            history=InMemoryHistory(),  # what is typed here quotes rows, so it stays off the disk
            complete_while_typing=False,
            key_bindings=_BINDINGS,
            input=create_input(keys),
            # A job that is reading the terminal would take the reply to a cursor position request.
            output=Vt100_Output(sys.stderr, self._size, os.environ.get("TERM"), enable_cpr=False),
        )

    async def read(self, stop: Stop) -> str:
        self._screen.make_room = self._step_aside
        try:
            while True:
                with suppress(KeyboardInterrupt):
                    return await self._session.prompt_async(
                        completer=_Completer(stop), handle_sigint=False, set_exception_handler=False
                    )
        except (EOFError, OSError):
            raise Quit from None
        finally:
            self._screen.make_room = nullcontext

    def _size(self) -> Size:
        columns, rows = self._screen.size
        return Size(rows, columns)

    @contextmanager
    def _step_aside(self) -> Iterator[None]:
        self._session.app.renderer.erase()
        yield
        self._session.app.invalidate()


class _Completer(Completer):
    def __init__(self, stop: Stop) -> None:
        self._stop = stop

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        names = (name for name in COMMANDS if name.startswith(typed) and len(name) > 2)
        return [Completion(name, -len(typed)) for name in names] if typed else []

    async def get_completions_async(
        self, document: Document, event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        found = {each.text: each for each in self.get_completions(document, event)}
        with suppress(Refused):
            for target in await self._stop.complete(document.current_line_before_cursor):
                label = inert(target["label"])
                found[label] = Completion(label, -target["length"])
        for completion in found.values():
            yield completion


_BINDINGS = KeyBindings()


@_BINDINGS.add("enter")
def _accept_or_go_on(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if not grammar.is_unfinished(buffer.text):
        buffer.validate_and_handle()
        return
    opens_block = buffer.document.current_line_before_cursor.rstrip().endswith(":")
    buffer.newline()
    if opens_block:
        buffer.insert_text(_INDENT)


@_BINDINGS.add("tab")
def _indent_or_complete(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if re.search(r"\n *\Z", buffer.document.text_before_cursor):
        buffer.insert_text(_INDENT)
    elif buffer.complete_state:
        buffer.complete_next()
    else:
        buffer.start_completion(insert_common_part=True)
