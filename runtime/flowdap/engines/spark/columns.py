"""The columns by which a query's UDFs feed one another. A `@udf` itself sees only values.

No other column is reported, as Spark may have named it after a literal or a row's value.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from flowdap import udfs
from flowdap.wire.messages import Deed

_SPELLS_AN_EXPRESSION = re.compile(r"[(\[]|^CASE ")

_of_thread = threading.local()


class Source(NamedTuple):
    """What an expression draws on: a column, or the result of a call."""

    name: str
    makers: Mapping[str, str]
    """The UDFs that had a part in it, and how."""
    arguments: frozenset[str] | None = None
    """Of a call."""
    is_from_batch: bool = False
    """A UDF that is given whole batches put it out. Its calls show whether it made it."""


def column(name: str, sources: Iterable[Source]) -> Source:
    """One that is computed from these."""
    makers: dict[str, str] = {}
    for each in sources:
        if each.arguments is None:
            makers = dict.fromkeys(each.makers, "fed") | makers
        else:
            makers |= dict.fromkeys(each.makers, "wrote" if name in each.arguments else "added")
    return Source(name, makers)


def union(sources: list[Source]) -> Source:
    """Of one column from each table. The first gives the name."""
    name = sources[0].name
    named = [each if each.name == name else column(name, [each]) for each in sources]
    makers = {udf: how for each in named for udf, how in each.makers.items()}
    return Source(name, makers, is_from_batch=any(each.is_from_batch for each in named))


class Links:
    def __init__(self) -> None:
        self._reads: defaultdict[str, dict[Deed, None]] = defaultdict(dict)
        self._writes: defaultdict[str, dict[Deed, None]] = defaultdict(dict)

    def call(self, udf: str, arguments: list[Source]) -> Source:
        self.hand_over(arguments)
        for each in arguments:
            if each.makers or each.is_from_batch:
                self._reads[udf]["column", _public_name(each), "read"] = None
        return Source(_result_of(udf), {udf: "added"}, frozenset(e.name for e in arguments))

    def hand_over(self, sources: Iterable[Source]) -> None:
        """To a UDF, which may read them."""
        for each in sources:
            for udf, how in each.makers.items():
                self._writes[udf]["column", _public_name(each), how] = None

    def deeds(self) -> dict[str, list[Deed]]:
        return {udf: [*self._reads[udf], *self._writes[udf]] for udf in self._reads | self._writes}


def report(read: Callable[[], Links] = Links) -> None:
    """In place of what this thread's last query did."""

    def news() -> dict[str, list[Deed]]:
        ended: dict[str, list[Deed]] = {udf: [] for udf in vars(_of_thread).pop("deeds", ())}
        _of_thread.deeds = deeds = read().deeds()
        return ended | deeds

    udfs.report_columns(news)


def _public_name(source: Source) -> str:
    may_quote_a_literal = source.makers and _SPELLS_AN_EXPRESSION.search(source.name)
    return _result_of(min(source.makers)) if may_quote_a_literal else source.name


def _result_of(udf: str) -> str:
    return f"{udf}(...)"
