"""What each operator gives, and what the builder refuses."""

import os
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import pytest

from flowdap import Workflow, WorkflowError

pytestmark = pytest.mark.usefixtures("forked")


def test_single_workers_keep_the_order() -> None:
    stream = Workflow().source(range(5000)).filter(lambda n: n % 3).flat_map(lambda n: [n, -n])
    assert stream.map(str).collect() == [str(m) for n in range(5000) if n % 3 for m in (n, -n)]


def test_map_batches_gets_full_lists_then_the_rest() -> None:
    batches = Workflow().source(range(7)).map_batches(lambda rows: [rows], size=3)
    assert batches.collect() == [[0, 1, 2], [3, 4, 5], [6]]


def test_each_worker_keeps_its_own_copy_of_an_object() -> None:
    class Counter:
        count = 0

        def __call__(self, row: int) -> int:
            self.count += 1
            return self.count

    counts = Workflow().source(range(8)).map(Counter(), workers=2).collect()
    assert sorted(counts) == [1, 1, 2, 2, 3, 3, 4, 4]


def test_keys_meet_whenever_python_calls_them_equal() -> None:
    keys = [1, 1.0, True, None, None, (1, "a"), (1.0, "a"), frozenset("ab"), frozenset("ba")]
    totals = Workflow().source(keys).reduce_by(lambda k: k, lambda n, _: n + 1, 0, workers=3)
    assert dict(totals.collect()) == {1: 3, None: 2, (1, "a"): 2, frozenset("ab"): 2}


def test_a_mutable_initial_is_not_shared_between_keys() -> None:
    def add(total: dict[str, list[int]], row: int) -> object:
        total["rows"].append(row)
        return total

    totals = Workflow().source(range(4)).reduce_by(lambda n: n % 2, add, {"rows": []})
    assert totals.collect() == [(0, {"rows": [0, 2]}), (1, {"rows": [1, 3]})]


def test_a_row_changed_in_one_branch_is_unchanged_in_the_other() -> None:
    rows = Workflow().source([[n] for n in range(50)])
    both = rows.map(lambda row: row.append("changed") or row).union(rows).collect()
    assert sorted(row for row in both if len(row) == 1) == [[n] for n in range(50)]


def test_joined_pairs_do_not_share_their_rows() -> None:
    flow = Workflow()
    pairs = flow.source([[]]).join(flow.source(range(200)), lambda _: 0)
    grown = pairs.map(lambda pair: pair[0].append(pair[1]) or pair[0])
    assert sorted(grown.collect()) == [[n] for n in range(200)]


@pytest.mark.parametrize("wrap", [lambda cell: cell, lambda cell: {"nested": cell}])
def test_a_generator_may_reuse_one_object(wrap: Callable[[object], object]) -> None:
    def reusing(count: int) -> Iterator[object]:
        cell = {}
        for cell["n"] in range(count):
            yield wrap(cell)

    expected = [wrap({"n": n}) for n in range(500)]
    assert Workflow().source(reusing(500)).collect() == expected
    assert Workflow().source([500]).flat_map(reusing).collect() == expected


def test_collect_runs_only_what_it_needs_and_run_runs_the_sinks(tmp_path: Path) -> None:
    flow = Workflow()
    names = flow.source(lambda: iter("ab"))
    names.sink(lambda name: (tmp_path / name).touch(), workers=2)
    upper = names.map(str.upper)
    assert upper.collect() == upper.collect() == ["A", "B"]
    assert os.listdir(tmp_path) == []
    flow.run()
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_a_spent_iterator_is_an_error_rather_than_no_rows() -> None:
    rows = Workflow().source(iter([1]))
    assert rows.collect() == [1]
    with pytest.raises(WorkflowError, match="an earlier run has drawn from this iterator"):
        rows.collect()


def test_the_graph_has_the_users_nodes() -> None:
    flow = Workflow()
    rows = flow.source([], name="tweets", unique="id")
    rows.join(rows, len, name="pairs")
    assert rows.node.unique == "id"
    assert [(a.name, b.name) for a, b in flow.graph.edges()] == [("tweets", "pairs")] * 2


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda rows: rows.collect(executor="spark"), "must be 'processes' or 'ray'"),
        (lambda rows: rows.map(str, workers=0), "workers must be"),
        (lambda rows: rows.map_batches(list, size=0), "size must be"),
        (lambda rows: rows.map("upper"), "expected a function"),
        (lambda rows: rows.union([1]), "needs another stream"),
        (lambda rows: rows.union(Workflow().source([])), "the same Workflow"),
        (lambda rows: Workflow().source(rows), "needs an iterable or a function"),
    ],
)
def test_misuse_is_refused(misuse: Callable[[Any], object], message: str) -> None:
    with pytest.raises((TypeError, ValueError), match=message):
        misuse(Workflow().source([1]))


@pytest.mark.parametrize("first", [0, [[]]])
def test_flat_and_nested_rows_mix_and_each_is_copied(first: object) -> None:
    def mixed() -> Iterator[object]:
        inner = [0]
        for inner[0] in range(3000):
            yield from (first, b"\x80 no pickle", inner, {"inner": inner})

    assert Workflow().source(mixed).collect() == [deepcopy(row) for row in mixed()]
