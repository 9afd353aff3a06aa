"""What is wrong with a result, in words that hold types and shapes but no data."""

import sys
from collections.abc import Iterable
from itertools import islice

from flowdap.records import Record

NULLED = "Spark turns it into null."
REJECTED = "Spark fails the task."
WRAPPED = "Spark keeps its low bits, which make another number."
INFINITE = "Spark turns it into infinity."
SWAPPED = "Spark goes by position, so values land under the wrong names."


class Flaw(Record):
    kind: str
    found: str
    outcome: str
    path: str = ""
    """Where it is within the result, as in `.scores[…]`."""

    def under(self, step: str) -> "Flaw":
        return self.replace(path=step + self.path)


def wrong_type(value: object, outcome: str) -> Flaw:
    return Flaw("WrongType", shape_of(value), outcome)


def out_of_range(value: object, outcome: str) -> Flaw:
    return Flaw("OutOfRange", f"{shape_of(value)} out of range", outcome)


def gravest(flaws: Iterable[Flaw]) -> Flaw | None:
    """A task that fails never gets to store a wrong value."""
    first = None
    for flaw in flaws:
        if flaw.outcome == REJECTED:
            return flaw
        first = first or flaw
    return first


def shape_of(value: object, depth: int = 2) -> str:
    """As an annotation would say it: `list[numpy.float64]`."""
    if value is None:
        return "None"
    package = type(value).__module__.partition(".")[0]
    name = type(value).__name__
    if package in ("numpy", "pandas", "pyarrow"):
        return f"{package}.{name}"

    def union(items: Iterable[object]) -> str:
        return " | ".join(sorted({shape_of(each, depth - 1) for each in islice(items, 100)}))

    if not (depth and isinstance(value, list | tuple | set | dict) and value):
        return name
    if isinstance(value, dict):
        return f"{name}[{union(value)}, {union(value.values())}]"
    if isinstance(value, tuple) and len(value) <= 8:
        return f"{name}[{', '.join(shape_of(each, depth - 1) for each in value)}]"
    return f"{name}[{union(value)}]"


def is_a(value: object, module: str, *names: str) -> bool:
    """`isinstance` for a library that this process may not have loaded."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, n) for n in names))
