"""Log messages: text with `{expressions}` in it."""

from functools import lru_cache
from typing import NamedTuple

from flowdap.probes import expressions


class Piece(NamedTuple):
    text: str
    is_expression: bool


@lru_cache(maxsize=256)
def split(message: str) -> tuple[Piece, ...]:
    """Raises SyntaxError if a `{` opens no expression. Each expression gives a string."""
    pieces: list[Piece] = []
    while message:
        text, brace, message = message.partition("{")
        pieces.append(Piece(text.replace("}}", "}"), is_expression=False))
        if message.startswith("{"):
            pieces.append(Piece("{", is_expression=False))
            message = message[1:]
        elif brace:
            expression, message = _take_field(message)
            pieces.append(Piece(expression, is_expression=True))
    return tuple(pieces)


def _take_field(text: str) -> tuple[str, str]:
    """Splits at the first `}` that ends an expression, with or without a format as in f-strings."""
    error = SyntaxError("a { is never closed")
    for end in (index for index, character in enumerate(text) if character == "}"):
        field = text[:end]
        for expression in (f"f'''{{{field}}}'''", f"'{{}}'.format(({field},)[0])"):
            try:
                expressions.parse(expression)
            except SyntaxError:
                error = SyntaxError(f"{{{field}}} is not an expression")
            else:
                return expression, text[end + 1 :]
    raise error
