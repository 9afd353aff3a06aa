"""Pulling a condition up must never change which rows stop, or what the UDF returns."""

import copy
import textwrap
from collections import defaultdict, namedtuple
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap.callables import dissect
from flowdap.probes import expressions
from flowdap.probes.probe import Probe
from flowdap.probes.pullup import plan
from flowdap.probes.splice import splice

Pair = namedtuple("Pair", "n tags")


@dataclass
class Record:
    n: int
    tags: list


class Ticking:
    """Its `n` is another number each time that it is read."""

    def __init__(self):
        self.reads, self.tags = 0, []

    def __repr__(self):
        return "Ticking()"

    @property
    def n(self):
        self.reads += 1
        return self.reads


class Stops(Probe):
    def __init__(self, line, condition):
        self.line, self.condition = line, condition
        self.position, self.row, self.at = 0, None, []

    def fire(self, frame):
        self.at.append(self.position)

    def check(self, frame):
        try:
            if expressions.evaluate(self.condition, frame, self.find_row):
                self.fire(frame)
        except Exception as error:
            self.fail(frame, error)

    def fail(self, frame, error):
        pass

    def find_row(self, frame):
        return self.row


def run(before, after, condition, rows, *, pull_up, private_rows=True):
    """The positions of the stops, the results, and how many rows ran without the probe."""
    body = "\n".join([*before, "total = 0", *after, "return total"])
    source = "def udf(item):\n" + textwrap.indent(body, "    ")
    namespace = {"kept": [], "bump": lambda target: target.update(n=target["n"] + 1)}
    exec(source, namespace)
    udf = namespace["udf"]
    original = udf.__code__
    probe = Stops(source.splitlines().index("    total = 0") + 1, condition)
    udf.__code__ = splice(original, [probe])[0]
    plain = dissect(udf).with_code(original)
    found = pull_up and plan(
        original, ["item"], [probe], module_names=namespace, private_rows=private_rows
    )
    choose = found.chooser(udf, plain) if found else lambda row: udf
    results, spared = [], 0
    for probe.position, probe.row in enumerate(copy.deepcopy(rows)):
        chosen = choose(probe.row)
        spared += chosen is plain
        try:
            results.append(repr(chosen(probe.row)))
        except Exception as error:
            results.append(type(error))
    return probe.at, results, spared


DICTS = [{"n": n, "tags": ["a"], "user": {"n": n}, "text": "ab" * n} for n in range(4)]


def cyclic(n):
    row = {"n": n, "tags": [], "user": {"n": n}, "text": ""}
    row["tags"].append(row)
    return row


ROWS = {
    "dicts": DICTS,
    "one dict, again and again": [DICTS[0]] * 4,
    "dicts that hold themselves": [cyclic(n) for n in range(4)],
    "default dicts": [defaultdict(int, tags=[]) for _ in range(2)],
    "named tuples": [Pair(n, ["a"]) for n in range(4)],
    "records": [Record(n, ["a"]) for n in range(4)],
    "properties": [Ticking()] * 4,
    "numbers": [0, 1, 2, None],
}
STATEMENTS = [
    "x = item['n'] + 1",
    "x = item.n",
    "x = item.get('absent', 0)",
    "x = [tag for tag in item['tags']]",
    "x = {**item}",
    "item['n'] += 1",
    "item['n'] = 2",
    "item.n = 2",
    "item['user']['n'] = 2",
    "item['user'].update(n=2)",
    "item['tags'].append('b')",
    "item.tags.append('b')",
    "item['tags'][0]['n'] = 2",
    "item.update(n=2)",
    "del item['n']",
    "bump(item)",
    "bump({**item}['tags'][0])",
    "alias = item; alias['n'] = 2",
    "(item if kept else item)['n'] = 2",
    "(lambda: bump(item))()",
    "bump(locals()['item'])",
    "item = 2",
    "item = {'n': 2}",
    "kept.append(item)",
    "for old in kept: bump(old)",
    "return len(item)",
    "return item",
]
CONDITIONS = [
    "item['n'] == 2",
    "row['n'] == 2",
    "item.get('n') in (2, 3)",
    "item['user']['n'] == 2",
    "item.n == 2",
    "item == 2",
    "len(item['tags']) == 2",
    "len(item.tags) == 2",
    "item['text'].startswith('abab') and not kept",
    "not kept and item['n'] % 2 == 0",
]


def assert_same_stops(before, after, condition, rows):
    expected = run(before, after, condition, rows, pull_up=False)[:2]
    assert run(before, after, condition, rows, pull_up=True)[:2] == expected


@pytest.mark.parametrize("statement", STATEMENTS)
def test_no_single_statement_changes_the_stops(statement):
    for condition in CONDITIONS:
        for rows in ROWS.values():
            assert_same_stops([statement], [], condition, rows)


@settings(max_examples=400)
@given(
    before=st.lists(st.sampled_from(STATEMENTS), max_size=2),
    after=st.lists(st.sampled_from(STATEMENTS), max_size=2),
    condition=st.sampled_from(CONDITIONS),
    rows=st.sampled_from(list(ROWS)),
)
def test_no_mix_of_statements_changes_the_stops(before, after, condition, rows):
    assert_same_stops(before, after, condition, ROWS[rows])


def test_a_row_that_is_kept_and_changed_in_a_later_call():
    before, after = ["for old in kept: bump(old)"], ["kept.append(item)"]
    stops, _, _ = run(before, after, "item['n'] == 1", [DICTS[0]] * 3, pull_up=True)
    assert stops == [1]


def test_a_write_later_in_a_loop_comes_before_the_next_pass():
    def udf(item):
        for _ in range(3):
            total = 0
            item["n"] = 2
        return total

    probe = Stops(udf.__code__.co_firstlineno + 2, "item['n'] == 2")
    found = plan(udf.__code__, ["item"], [probe], module_names={}, private_rows=True)
    assert found.chooser("probed", "plain")({"n": 0}) == "probed"


@pytest.mark.parametrize(
    ("before", "after", "condition", "rows"),
    [
        (["x = item['n'] + 1"], [], "item['n'] == 2", "dicts"),
        (["x = item['text'].split()"], ["item['n'] = 9", "return item"], "row['n'] == 2", "dicts"),
        (["x = sum(map(len, item['tags']))"], [], "item['user']['n'] == 2 and x", "dicts"),
        (["x = item.get('absent', 0)"], [], "x == 0 and len(item['text']) == 4", "dicts"),
        (["item.tags.append('b')", "kept.append(item)"], [], "item.n == 2", "named tuples"),
        (["x = item.n"], ["item.n = 0"], "item.n == 2", "records"),
    ],
)
def test_everyday_conditions_are_pulled_up(before, after, condition, rows):
    stops, _, spared = run(before, after, condition, ROWS[rows], pull_up=True)
    assert (stops, spared) == ([2], 3)


def test_a_row_that_other_threads_can_reach_keeps_its_probe():
    assert run([], [], "item['n'] == 2", DICTS, pull_up=True, private_rows=False)[2] == 0


def test_a_condition_stays_on_its_line_where_that_is_cheaper():
    def work(item):
        total = item["n"]
        for step in range(3):
            total += step
        return total

    def is_pulled_up(offset, condition):
        probe = Stops(work.__code__.co_firstlineno + offset, condition)
        options = {"module_names": {}, "private_rows": True, "only_if_cheaper": True}
        return bool(plan(work.__code__, ["item"], [probe], **options))

    assert not is_pulled_up(4, "item['n'] == 1 and total > 2")
    assert is_pulled_up(3, "item['n'] == 1")
    assert is_pulled_up(4, "row['n'] == 1")
    assert is_pulled_up(4, "item['n'] == 1 and is_odd(total)")
