"""A slow row comes with the breakpoint that stops on it."""

import pytest

from flowdap.agent.slowest import Slowest

JOB = """
import collections, dataclasses, multiprocessing, time

Pair = collections.namedtuple("Pair", "name user_id")

@dataclasses.dataclass
class Order:
    total: float
    orderId: int

def work(*row_or_more, seen=[]):
    seen.append(1)
    if type(row_or_more[0]) is dict:
        row_or_more[0].clear()
    time.sleep(0.3 if len(seen) == 3 else 0)

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        pool.starmap(work, [{arguments} for n in range(5)], chunksize=5)
"""


@pytest.mark.parametrize(
    ("arguments", "condition"),
    [
        ("[n]", "row == 2"),
        ("[{'text': 'a\\'b', 'id': n}]", "row['id'] == 2"),
        ("[{'a': [n], 'b': {'c': f'<{n}>'}, 'password': 'hunter2-xyz'}]", "row['b']['c'] == '<2>'"),
        ("[Pair('ann', n)]", "row[1] == 2"),
        ("[Order(1.5, n)]", "row.orderId == 2"),
        ("['a', n]", "row[0] == 'a' and row[1] == 2"),
    ],
)
def test_its_condition_stops_on_it_in_the_next_run(run, new_debugger, arguments, condition):
    run(JOB.format(arguments=arguments))
    rows = {each.condition: each for each in run.profile.slowest["work"]}
    assert rows[condition].seconds >= 0.3
    assert "hunter2" not in rows[condition].preview

    again = new_debugger().launch(run.job)
    again.break_in("work", condition=condition)
    assert [stop["len(seen)"] for stop in again.start().each_stop()] == ["2"]


def test_the_console_lists_them_and_a_stop_makes_no_row_slow(run, debugger):
    run.launch(JOB.format(arguments="[n]").replace("seen.append(1)", "seen.append(1)  # @seen"))
    debugger.break_at(run.job, "seen", condition="row == 4")
    stop = debugger.start().stop()
    assert "work if row == 2" in debugger.command("%slowest")
    assert "compute" in debugger.command("%workers")
    stop.evaluate("time.sleep(0.5)")
    assert stop.resume().finish() == 0
    (task,) = run.tasks("work")
    assert sum(row.seconds for row in run.profile.slowest["work"]) <= task.end - task.start - 0.5


@pytest.mark.parametrize("environ", ["os.environ", "dict(os.environ)"])
def test_a_secret_of_the_environment_is_hidden_also_if_it_is_set_late(run, environ):
    run(f"""
        import os, time
        from concurrent.futures import ThreadPoolExecutor

        def work(row):
            os.environ = {environ}
            os.environ["API_TOKEN"] = row["text"]
            time.sleep(0.01)

        with ThreadPoolExecutor(1) as pool:
            list(pool.map(work, [dict(text="sent hunter%d" % n) for n in range(2)]))
        """)
    shown = [(each.preview, each.condition) for each in run.profile.slowest["work"]]
    assert shown == [("{'text': '<hidden>'}", None)] * 2


THREADS = """
import time
from concurrent.futures import ThreadPoolExecutor
from flowdap.agent import slow_rows

looked_at, describe = [], slow_rows.describe
slow_rows.describe = lambda call: looked_at.append(call.row) or describe(call)

def work(seconds):
    time.sleep(seconds)

for rows in [0.2] * 5, *[[0.002]] * 20, [1]:
    with ThreadPoolExecutor(len(rows)) as pool:
        list(pool.map(work, rows))
print(looked_at.count(0.002))
"""


def test_a_new_thread_looks_only_at_rows_that_can_be_among_the_slowest(run, debugger):
    run(THREADS)
    assert int(debugger.output("stdout")) < 10  # a stall may make any row slow
    assert "row == 1" in [each.condition for each in run.profile.slowest["work"]]


@pytest.mark.parametrize(
    ("fifth", "seconds", "counts"),
    [(0.01, 0.0105, False), (0.01, 0.012, True), (1, 1.01, True), (1, 0.99, False)],
)
def test_only_a_short_row_must_be_clearly_slower_than_the_fifth(fifth, seconds, counts):
    slowest = Slowest()
    for each in fifth / 2, 9, fifth, 8, 7, 6:
        slowest.add(each)
    assert (seconds > slowest.threshold) == counts
