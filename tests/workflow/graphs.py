"""Builds a flow from a list of steps, beside the rows that plain Python gives for them."""

from flowdap.workflow import Stream, Workflow

KINDS = ["map", "filter", "flat_map", "map_batches", "reduce_by", "join", "union"]

Step = tuple[str, int, int, int]
"""A kind, how many streams back its two inputs are, and its workers."""

Twin = tuple[Stream, list[int]]
"""A stream, and the rows that it should have."""

MAX_PAIRS = 20_000


def key(n: int) -> object:
    """Spells one key in several equal ways."""
    return str(n % 7), (float if n % 2 else int)(n % 5)


def apply(kind: str, first: Twin, second: Twin, workers: int) -> Twin:
    (stream, rows), (other, other_rows) = first, second
    match kind:
        case "map":
            return stream.map(lambda n: n * 3 + 1, workers=workers), [n * 3 + 1 for n in rows]
        case "filter":
            return stream.filter(lambda n: n % 3, workers=workers), [n for n in rows if n % 3]
        case "flat_map":
            spread = stream.flat_map(lambda n: range(n, n + n % 3), workers=workers)
            return spread, [m for n in rows for m in range(n, n + n % 3)]
        case "map_batches":
            return stream.map_batches(reversed, size=7, workers=workers), rows
        case "reduce_by":
            totals = stream.reduce_by(key, int.__add__, 1, workers=workers)
            sums = [1 + sum(n for n in rows if key(n) == k) for k in set(map(key, rows))]
            return totals.map(lambda pair: pair[1]), sums
        case "join" if len(rows) * len(other_rows) <= MAX_PAIRS:
            pairs = stream.join(other, key, lambda n: key(n + 1), workers=workers)
            differences = [a - b for a in rows for b in other_rows if key(a) == key(b + 1)]
            return pairs.map(lambda pair: pair[0] - pair[1]), differences
        case _:
            return stream.union(other, workers=workers), rows + other_rows


def build(sizes: list[int], steps: list[Step]) -> Twin:
    flow = Workflow()
    twins = [(flow.source(range(size)), list(range(size))) for size in sizes]
    for kind, first, second, workers in steps:
        inputs = twins[-1 - first % len(twins)], twins[-1 - second % len(twins)]
        twins.append(apply(kind, *inputs, workers))
    return twins[-1]
