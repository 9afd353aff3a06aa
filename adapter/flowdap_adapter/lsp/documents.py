"""A file as the editor has it, and the UDFs of its last text that could be read."""

import ast
import os
import re
import warnings
from functools import cached_property
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from flowdap_adapter.edits.lines import line_map
from flowdap_adapter.lsp.finding import FoundUdf, find_udfs
from flowdap_adapter.summaries.format import outline

BOM = "\ufeff"
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Text:
    """Lines count from 1, and columns are indexes of characters."""

    def __init__(self, source: str, encoding: str) -> None:
        self.lines = re.split(r"\r\n|\r|\n", source)  # `splitlines` breaks at more than editors do
        self.code = "\n".join(self.lines).removeprefix(BOM)
        self.content = self.code.encode(errors="replace")
        self._codec, self._unit = _CODECS[encoding]

    @cached_property
    def tree(self) -> ast.Module | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    @cached_property
    def outline(self) -> str:
        return outline(self.content)

    def position(self, line: int, column: int) -> types.Position:
        before = self.lines[line - 1][:column].encode(self._codec, "replace")
        return types.Position(line - 1, len(before) // self._unit)

    def column(self, position: types.Position) -> int:
        units = self.lines[position.line].encode(self._codec, "replace")
        return len(units[: position.character * self._unit].decode(self._codec, "ignore"))

    def range_of(self, line: int) -> types.Range:
        """Without the space around it."""
        line = min(max(line, 1), len(self.lines))
        text = self.lines[line - 1].rstrip()
        indent = len(text) - len(text.lstrip(f" \t\f{BOM}"))
        return types.Range(self.position(line, indent), self.position(line, len(text)))


class Document:
    def __init__(self, uri: str, text: Text) -> None:
        self.uri = uri
        parts = urlsplit(uri)
        path = unquote(parts.path, errors="surrogateescape")
        self.path = path if parts.scheme == "file" and "\0" not in path else None
        self.real_path = self.path and os.path.realpath(self.path)
        self.text = text
        self._tried: Text | None = None
        self._last_good: tuple[Text, list[FoundUdf]] = text, []

    @property
    def udfs(self) -> list[FoundUdf]:
        """While the text is half typed, those of the last good one, on today's lines."""
        if self._tried is not self.text:
            self._tried = self.text
            self._read()
        good, udfs = self._last_good
        if good is self.text:
            return udfs
        moves = line_map(good.content, self.text.content)
        lines = ((udf, moves.forward(udf.line)) for udf in udfs)
        return [udf._replace(line=line, definition=None) for udf, line in lines if line]

    def change(self, text: Text) -> None:
        if text.tree is None and self._tried is not self.text:
            self._read()  # nobody has asked about the text before, which may be the last good one
        self.text = text

    def _read(self) -> None:
        if self.text.tree is not None:
            try:
                self._last_good = self.text, find_udfs(self.text.tree, self.path)
            except RecursionError:  # generated code may nest without end
                return
