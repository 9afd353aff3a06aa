"""`%edit`: a function's new source, put in its place in a notebook's cell."""

import ast
import textwrap
from collections.abc import Iterator, Sequence
from importlib.util import decode_source
from pathlib import Path

from flowdap.edits import syntax
from flowdap_adapter.coordinator import sources
from flowdap_adapter.errors import Problem

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def paste(source: str, in_use: Sequence[str], cells: Sequence[str]) -> None:
    """`in_use` are the files of the stopped frames. The other cells are tried newest first."""
    source = textwrap.dedent(source).strip()
    try:
        names = [each.name for each in ast.parse(source).body if isinstance(each, _Definition)]
    except (SyntaxError, ValueError) as error:
        raise Problem.EDIT_REFUSED(reason=error, advice="Try %edit again.") from None
    if not names:
        raise Problem.USAGE(usage="%edit, and then the whole of a function, from its def")
    for path in dict.fromkeys([*in_use, *reversed(cells)]):
        text = decode_source(sources.read(path) or b"")
        # New helpers may come with it, so the first that exists decides.
        if old := next((each for name in names for each in _named(text, name)), None):
            if path not in cells:
                raise Problem.HAS_A_FILE(name=old.name, path=path)
            lines = text.split("\n")
            first, last = syntax.first_line(old) - 1, old.end_lineno
            lines[first:last] = [textwrap.indent(source, lines[first][: old.col_offset])]
            Path(path).write_text("\n".join(lines), encoding="utf-8")
            return
    raise Problem.NOT_IN_A_CELL(name=" or ".join(names))


def _named(text: str, name: str) -> Iterator[_Definition]:
    try:
        nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return iter(())
    return (each for each in nodes if isinstance(each, _Definition) and each.name == name)
