"""The columns by which a query's UDFs feed one another. A `@udf` itself sees only values.

No other column is reported, as Spark may have named it after a literal or a row's value.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from flowdap import udfs
from flowdap.wire.messages import ColumnUse

_ONE_WORD = re.compile(r"\w{1,200}")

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

    @property
    def is_from_udf(self) -> bool:
        return bool(self.makers) or self.is_from_batch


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
    """Of one column from each table. It is named as in the first that has it from a UDF."""
    name = next((each for each in sources if each.is_from_udf), sources[0]).name
    named = [each if each.name == name else column(name, [each]) for each in sources]
    makers = {udf: how for each in named for udf, how in each.makers.items()}
    return Source(name, makers, is_from_batch=any(each.is_from_batch for each in named))


class Links:
    def __init__(self) -> None:
        self._reads: defaultdict[str, dict[ColumnUse, None]] = defaultdict(dict)
        self._writes: defaultdict[str, dict[ColumnUse, None]] = defaultdict(dict)

    def call(self, udf: str, arguments: list[Source]) -> Source:
        self.hand_over(arguments)
        for each in arguments:
            if each.is_from_udf:
                makers = () if each.is_from_batch else tuple(each.makers)
                self._reads[udf][_public_name(each), "read", makers] = None
        return Source(f"{udf}(...)", {udf: "added"}, frozenset(e.name for e in arguments))

    def hand_over(self, sources: Iterable[Source]) -> None:
        """To a UDF, which may read them."""
        for each in sources:
            for udf, how in each.makers.items():
                self._writes[udf][_public_name(each), how, ()] = None

    def uses(self) -> dict[str, list[ColumnUse]]:
        return {udf: [*self._reads[udf], *self._writes[udf]] for udf in self._reads | self._writes}


def begin_query(read: Callable[[], Links]) -> None:
    """It ends this thread's last query."""

    def news() -> dict[str, list[ColumnUse]]:
        ended: dict[str, list[ColumnUse]] = {udf: [] for udf in getattr(_of_thread, "uses", ())}
        uses = {}
        with suppress(Exception):  # an unreadable plan is no reason to stop debugging its UDFs
            uses = read().uses()
        _of_thread.uses = uses
        return ended | uses

    udfs.report_columns(news)


def end_query() -> None:
    begin_query(Links)


def _public_name(source: Source) -> str:
    """Spark names a column after its expression, with any literal in it."""
    if _ONE_WORD.fullmatch(source.name):
        return source.name
    return f"{min(source.makers, default='')}(...)"
