"""Hands a term to the user as a comment: every editor can apply that, and no line moves."""

import io
import re
import tokenize
from contextlib import suppress

from lsprotocol import types

from flowdap_adapter.lsp.documents import Document, Text
from flowdap_adapter.lsp.terms import terms_for

KIND = types.CodeActionKind.Refactor


def actions_for(document: Document, selection: types.Range) -> list[types.CodeAction]:
    text, line = document.text, selection.start.line + 1
    if line > len(text.lines):
        return []
    content, start = text.lines[line - 1], text.column(selection.start)
    is_on_one_line = selection.end.line == selection.start.line
    selected = content[start : text.column(selection.end)] if is_on_one_line else ""
    words = (each for each in re.finditer(r"\w+", content) if each.start() <= start <= each.end())
    word = next((each[0] for each in words), "")
    terms = [term for udf in document.udfs for term in terms_for(udf, line, selected, word)]
    if not terms or (end := _room_for_comment(text, line)) is None:
        return []
    return [
        types.CodeAction(
            f"Write as a comment: {term}",
            kind=KIND,
            edit=types.WorkspaceEdit(
                changes={document.uri: [types.TextEdit(types.Range(end, end), f"  # {term}")]}
            ),
        )
        for term in terms
        if term.isprintable()
    ]


def _room_for_comment(text: Text, line: int) -> types.Position | None:
    """The first end of a line, from this one on, that is in no string and after no backslash."""
    depth = 0  # of f-strings and t-strings, where `{value=}` would print a comment
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text.code).readline):
            kind, (row, _) = tokenize.tok_name[token.type], token.start
            depth += kind.endswith("STRING_START") - kind.endswith("STRING_END")
            if kind in ("NEWLINE", "NL") and row >= line and not depth:
                return text.position(row, len(text.lines[row - 1]))
    return None
