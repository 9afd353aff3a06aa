"""Random graphs give the rows that plain Python gives."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap.workflow import Stream, Workflow

pytestmark = pytest.mark.usefixtures("forked")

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


kinds = st.sampled_from(["map", "filter", "flat_map", "map_batches", "reduce_by", "join", "union"])
steps_back = st.integers(0, 2)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    sizes=st.lists(st.sampled_from([100, 8, 0, 1, 3000]), min_size=1, max_size=2),
    steps=st.lists(st.tuples(kinds, steps_back, steps_back, st.integers(1, 3)), max_size=6),
)
def test_against_plain_python(sizes: list[int], steps: list[tuple[str, int, int, int]]) -> None:
    flow = Workflow()
    twins = [(flow.source(range(size)), list(range(size))) for size in sizes]
    for kind, first, second, workers in steps:
        inputs = twins[-1 - first % len(twins)], twins[-1 - second % len(twins)]
        twins.append(apply(kind, *inputs, workers))
    stream, expected = twins[-1]
    assert Counter(stream.collect()) == Counter(expected)
