"""The columns that a query gives to its UDFs and takes from them. A `@udf` sees only values."""

import re
from collections import defaultdict
from typing import NamedTuple

from flowdap.wire.messages import Deed

_MADE_UP = re.compile(r"[(\[]|^CASE ")
"""Spark names a column after its expression, with any literal in it, and that may be a secret."""
_NAME_PART = re.compile(r"`([^`]*)`|([^.`]+)")


class Source(NamedTuple):
    """What an expression draws on: a column, or the result of a UDF."""

    name: str
    udf: str | None = None


class Columns:
    """Follows columns by name. It is told of a query's expressions from its sources on."""

    def __init__(self) -> None:
        self.deeds: defaultdict[str, dict[Deed, None]] = defaultdict(dict)
        """By UDF, in order."""
        self._makers: dict[str, list[str]] = {}

    def column(self, name: str) -> list[Source]:
        return [] if _MADE_UP.search(name) else [Source(name)]

    def column_typed_as(self, text: str) -> list[Source]:
        """Before Spark has resolved it: in any case, quoted, after a table or before a field."""
        known = {name.lower(): name for name in self._makers}
        parts = [quoted or plain for quoted, plain in _NAME_PART.findall(text)]
        names = (known[part.lower()] for part in parts if part.lower() in known)
        return self.column(next(names, ".".join(parts)))

    def call(self, udf: str, arguments: list[Source]) -> list[Source]:
        deeds = self.deeds[udf]
        for each in arguments:
            deeds["column", each.name, "read"] = None
            if each.udf:
                self.deeds[each.udf]["column", each.name, "added"] = None
        names = ", ".join(dict.fromkeys(each.name for each in arguments))
        return [Source(f"{udf}({names})", udf)]

    def assign(self, named: list[tuple[str, list[Source]]]) -> None:
        """The columns of one step, none of which draws on another."""
        chosen = (each for each in named if not _MADE_UP.search(each[0]))
        self._makers |= {name: self._credit(name, sources) for name, sources in chosen}

    def _credit(self, name: str, sources: list[Source]) -> list[str]:
        columns = (each.name for each in sources if not each.udf)
        makers = {udf: "fed" for column in columns for udf in self._makers.get(column, ())}
        for udf in filter(None, (each.udf for each in sources)):
            makers[udf] = "wrote" if ("column", name, "read") in self.deeds[udf] else "added"
        for udf, how in makers.items():
            if how != "fed" or udf not in self._makers.get(name, ()):
                self.deeds[udf]["column", name, how] = None
        return [*makers]
