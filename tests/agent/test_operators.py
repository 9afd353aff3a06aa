"""Repairs on each operator of a Workflow."""

import textwrap

import pytest

from tests.agent.pools import printed, wait_for_turns
from tests.support.dap import Refused

FLOW = """
import multiprocessing
from flowdap import Workflow
multiprocessing.set_start_method("fork")
{}
flow = Workflow()
rows = flow.source([1, 0, 2])
{}
"""


@pytest.fixture
def fail(debugger, launch):
    def run_to_failure(statement, source=""):
        launch(FLOW.format(textwrap.dedent(source), statement))
        return debugger.start().stop()

    return run_to_failure


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("map(lambda n: 2 // n)", [2, 1]),
        ("filter(lambda n: 2 // n)", [1, 2]),
        ("flat_map(lambda n: [2 // n] * 2)", [2, 2, 1, 1]),
        ("flat_map(lambda n: (2 // n for _ in 'ab'))", [2, 2, 1, 1]),
        (
            "reduce_by(lambda n: 'k', lambda all, n: all.append(n) or 2 // n and all, [])",
            [("k", [1, 2])],
        ),
    ],
)
def test_skip(debugger, fail, operator, expected):
    fail(f"print(rows.{operator}.collect())")
    debugger.command("%skip")

    assert printed(debugger) == str(expected)
    assert "1 row skipped" in debugger.output("console")


def test_skip_in_a_sink(debugger, fail):
    fail("rows.sink(lambda n: print(2 // n)); flow.run()")
    debugger.command("%skip")

    assert printed(debugger).split() == ["2", "1"]


def test_only_skip_batch_discards_a_batch(debugger, fail):
    fail("print(rows.map_batches(lambda ns: [2 // ns.pop() for _ in ns[:]], size=2).collect())")

    with pytest.raises(Refused, match="batch of 2 rows"):
        debugger.command("%skip")
    assert "2 rows" in debugger.command("%skip batch")
    assert printed(debugger) == "[1]"


@pytest.mark.parametrize(
    "operator", ["reduce_by(lambda n: 2 // n, max, 0)", "join(flow.source([2]), lambda n: 2 // n)"]
)
def test_a_key_cannot_be_skipped(debugger, fail, operator):
    fail(f"print(rows.{operator}.collect())")

    with pytest.raises(Refused, match="key"):
        debugger.command("%skip")
    debugger.command("%return 9")
    assert debugger.finish() == 0


def test_a_generator_that_has_yielded_can_only_be_ended(debugger, fail):
    source = """
        def work(n):
            yield n
            yield 20 // n
    """
    stop = fail("print(rows.flat_map(work).collect())", source)

    for command in "%retry", "%skip":
        with pytest.raises(Refused, match="emitted"):
            debugger.command(command)
    with pytest.raises(Refused, match="not iterable"):
        debugger.command("%return 5")
    assert stop["n"] == "0"
    debugger.command("%return [5]")
    assert printed(debugger) == "[1, 20, 0, 5, 2, 10]"


def test_a_retried_reduction_counts_the_row_once(debugger, fail):
    source = """
        def add(seen, n):
            seen.append(n)
            return 2 // n and seen
    """
    stop = fail("print(rows.reduce_by(lambda n: 0, add, []).collect())", source)
    stop["row = row._replace(n=-1)"]
    debugger.command("%retry")

    assert printed(debugger) == "[(0, [1, -1, 2])]"


def test_all_reaches_idle_workers(debugger, launch):
    launch("""
        import gates, multiprocessing
        def work(n):
            if n is None:
                return gates.meet(parties=3)
            return n + offset

        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(work, [None] * 3, chunksize=1)
            print(pool.apply(work, [1]), pool.map(work, range(6), chunksize=1))
    """)
    debugger.start().stop()

    assert debugger.command("%all offset = 10").count("done") == 3
    assert debugger.command("%all 1 // 0").count("ZeroDivisionError") == 3
    debugger.command("%retry")
    assert printed(debugger) == "11 [10, 11, 12, 13, 14, 15]"


def test_all_reaches_each_copy_of_an_operator(debugger, fail):
    source = """
        import gates
        class Work:
            def __init__(self):
                self.floor = 0
            def __call__(self, n):
                return gates.meet() or 2 // self.floor
    """
    fail("print(sorted(rows.map(Work(), workers=2).collect()))", source)
    wait_for_turns(debugger, 1)

    assert debugger.command("%all self.floor = 2").count("done") == 2
    debugger.command("%retry")
    debugger.stop()
    debugger.command("%retry")
    assert printed(debugger) == "[1, 1, 1]"
