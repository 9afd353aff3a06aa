"""Random graphs give the rows that plain Python gives."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workflow.graphs import KINDS, Step, build

pytestmark = pytest.mark.usefixtures("forked")

kinds = st.sampled_from(KINDS)
steps_back = st.integers(0, 2)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    sizes=st.lists(st.sampled_from([100, 8, 0, 1, 3000]), min_size=1, max_size=2),
    steps=st.lists(st.tuples(kinds, steps_back, steps_back, st.integers(1, 3)), max_size=6),
)
def test_against_plain_python(sizes: list[int], steps: list[Step]) -> None:
    stream, expected = build(sizes, steps)
    assert Counter(stream.collect()) == Counter(expected)
