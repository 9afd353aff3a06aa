"""Large inputs: what saving them may cost, and which are shared state."""

import weakref

import pytest

from flowdap.snapshots import Input, budget
from tests.snapshots.test_input import Record, saver


def through_a_helper(key, table):
    return id(table)


def by_key(key, table):
    return table[key]["n"]


def drain(rows):
    rows.clear()


@pytest.mark.parametrize("udf", [through_a_helper, by_key])
@pytest.mark.parametrize("wrap", [dict, lambda table: {0: table}, lambda table: Record(0, table)])
def test_a_table_that_keeps_coming_is_no_longer_walked(udf, wrap):
    save, table = saver(udf), {n: {"n": n} for n in range(2000)}
    table = table if wrap is dict else wrap(table)
    logs = [save(0, table) for _ in range(3)]
    assert len(logs[0]) >= 2000
    assert len(logs[2]) <= 2
    saved = Input((0, table), {}, logs[2])
    assert saved.obstacle is None
    assert saved.shared_state()


def test_batches_at_one_address_are_each_saved():
    save = saver(drain)
    for _ in range(20):
        rows = [0] * 1000
        saved = Input((rows,), {}, save(rows))
        drain(rows)
        saved.restore()
        assert rows == [0] * 1000
        del rows, saved


def test_a_row_that_is_retried_stays_a_row():
    save, rows = saver(drain), list(range(1000))
    for _ in range(5):
        saved = Input((rows,), {}, save(rows))
        drain(rows)
        saved.restore()
        saved.expect_again()
        assert rows == list(range(1000))


def test_a_large_row_dies_with_its_call():
    rows = [Record(n, []) for n in range(1000)]
    first, save = weakref.ref(rows[0]), saver(drain)
    save(rows)
    del rows
    assert first() is None


@pytest.mark.parametrize("udf", [through_a_helper, by_key])
def test_without_time_only_small_rows_are_saved(allowance, udf):
    allowance.is_left = lambda: False
    for size, is_refused in (1000, True), (10, False):
        args = 0, {n: {"n": n} for n in range(size)}
        assert ("slowing" in (Input(args, {}, saver(udf)(*args)).obstacle or "")) == is_refused


def test_the_allowance_is_a_share_of_the_time_that_passes(monkeypatch):
    now = 0
    monkeypatch.setattr(budget, "monotonic", lambda: now)
    allowance = budget.Allowance()
    assert allowance.is_left()
    allowance.spend(budget.CREDIT_SECONDS + 1)
    now = 9
    assert not allowance.is_left()
    now = 11
    assert allowance.is_left()
