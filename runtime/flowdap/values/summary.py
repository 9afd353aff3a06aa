"""A value as text: its repr when that is short and quick, and the start of it otherwise."""

from collections.abc import Iterator

from flowdap.values.budget import Abandoned, Budget, OutOfTime
from flowdap.values.layouts import Nested, Pieces, UserCode, layout_of
from flowdap.values.static import COLLECTIONS, TEXTS, base_of, describe_error, type_name
from flowdap.values.tables import table_of
from flowdap.wording import encodable

LINE_LIMIT = 200
DETAILED_LIMIT = 10_000


def summarize(value: object, budget: Budget, *, detailed: bool = False) -> str:
    """One line for a list of variables or, if `detailed`, a screenful for the console."""
    try:
        text = _Summary(value, detailed).write(budget)
    except BaseException as error:  # no thread to be had, say
        text = f"<{type_name(value)}: {describe_error(error)}>"
    # A repr may hold lone surrogates, which no client could be sent.
    return encodable(text)


class _Summary:
    def __init__(self, value: object, detailed: bool) -> None:
        self._value = value
        self._detailed = detailed
        self._limit = DETAILED_LIMIT if detailed else LINE_LIMIT
        self._text = ""
        self._running = ""

    def write(self, budget: Budget) -> str:
        pieces = self._flatten()
        # Most values are done before any user code comes up. The rest move to a thread there.
        if not self._take(pieces, run_user_code=False):
            excuse = "no time left for repr()" if budget.spent else "repr() took too long"
            try:
                budget.run(lambda: self._take(pieces, run_user_code=True))
            except OutOfTime:
                text, note = self._text[: self._limit], f"<{self._running}: {excuse}>"
                return f"{text}{note}…" if text else note
        if len(self._text) <= self._limit:
            return self._text
        return f"{self._text[: self._limit]}…{_size_note(self._value)}"

    def _take(self, pieces: Iterator[str | UserCode], *, run_user_code: bool) -> bool:
        """Adds pieces to the text, and says whether it is finished."""
        for piece in pieces:
            if isinstance(piece, UserCode):
                self._running = piece.type_name
                if not run_user_code:
                    return False
            else:
                self._text += piece
                if len(self._text) > self._limit:
                    break
        return True

    def _flatten(self) -> Iterator[str | UserCode]:
        """Expands nested values on a stack of its own, so that depth cannot overflow Python's."""
        stack: list[tuple[object, Pieces]] = [(self, iter([Nested(self._value)]))]
        enclosing: set[int] = set()
        while stack:
            value, pieces = stack[-1]
            try:
                piece = next(pieces, None)
            except Abandoned:
                raise
            except BaseException as error:
                # The generator that raised is exhausted, so the next turn pops it.
                piece = f"<{type_name(value)}: repr() raised {describe_error(error)}>"
            if piece is None:
                stack.pop()
                enclosing.discard(id(value))
            elif not isinstance(piece, Nested):
                yield piece
            elif id(piece.value) in enclosing:
                layout = layout_of(piece.value)
                yield layout.cycle if layout else "..."
            else:
                enclosing.add(id(piece.value))
                stack.append((piece.value, self._spell(piece.value)))

    def _spell(self, value: object) -> Pieces:
        room = self._limit + 1 - len(self._text)
        if layout := layout_of(value):
            return layout.spell(value, room)
        return self._ask(value)

    def _ask(self, value: object) -> Pieces:
        """The text of a value that only its own code can describe."""
        yield UserCode(type_name(value))
        table = None if self._detailed else table_of(value)
        if table and not table.has_short_repr():
            yield table.headline()
            yield Nested(table.preview())
            return
        # Sliced as a plain str, since a repr may return a subclass. Indentation needs the slack.
        text = str.__getitem__(repr(value), slice(2 * DETAILED_LIMIT))
        yield text if self._detailed else _one_line(text)


def _one_line(text: str) -> str:
    lines = text.splitlines()
    return text if lines == [text] else " ".join(filter(None, map(str.strip, lines)))


def _size_note(value: object) -> str:
    base = base_of(value, COLLECTIONS + TEXTS)
    return f" (length {base.__len__(value):,})" if base else ""
