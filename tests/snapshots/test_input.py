import copy
import datetime
import decimal
import hashlib
import io
import logging
import queue
import re
import sqlite3
import subprocess
import sys
import threading
import uuid
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from flowdap.snapshots import Input, saver_for, walk

Pair = namedtuple("Pair", "name tags")


@dataclass
class Record:
    count: int
    tags: list


@dataclass(slots=True)
class Slotted:
    count: int
    tags: list


def saver(udf, **options):
    code = udf.__code__
    return saver_for(code, code.co_varnames[: code.co_argcount], **options)


def called(udf, *args, **options):
    token = saver(udf, **options)(*args)
    udf(*args)
    return Input(args, {}, token)


def arrived(saved):
    return saved.as_arrived()[0][0]


def bump(row):
    row.count += 1
    row.tags.append("new")


def tag(row):
    row["zone"] = "EST"
    row["tags"].append("new")


def fill(table):
    table.iloc[0] = 9


def add_column(table):
    table["z"] = 1
    table.loc[0, "x"] = 9


@pytest.mark.parametrize(
    ("row", "udf"),
    [
        ({"tags": ["a"]}, tag),
        (Record(1, ["a"]), bump),
        (Slotted(1, ["a"]), bump),
        (Pair("p", ["a"]), lambda row: row.tags.clear()),
        (defaultdict(list, a=[1]), lambda row: row["missing"]),
        (OrderedDict(a=1, b=2), lambda row: row.move_to_end("a")),
        (Counter("aab"), lambda row: row.update("abc")),
        (deque([1, 2], maxlen=2), lambda row: row.append(3)),
        ({1, 2}, lambda row: row.add(3)),
        (bytearray(b"ab"), lambda row: row.reverse()),
        ([{"tags": []}, {"tags": [1]}], lambda rows: [tag(row) for row in rows]),
        (np.arange(4.0), lambda row: row.fill(0)),
        (np.ma.array([1, 2], mask=[0, 1]), lambda row: row.__setitem__(1, 5)),
        (np.array([[1], None], dtype=object), lambda row: row[0].append(2)),
        (pd.Series([1, 2], name="n"), fill),
        (pd.DataFrame({"x": [1, 2], "s": ["a", "b"]}), add_column),
        (pd.DataFrame({"x": [1, None]}), lambda row: row.pop("x")),
        (pd.DataFrame({"tags": [[1], [2]]}), lambda row: row["tags"][0].append(3)),
    ],
)
def test_shows_and_restores(row, udf):
    before = repr(row)
    saved = called(udf, row)
    after = repr(row)
    assert after != before
    assert saved.obstacle is None
    assert repr(arrived(saved)) == before
    assert arrived(saved) is arrived(saved)
    assert repr(row) == after
    assert saved.restore()[0][0] is row
    assert repr(row) == before


def test_a_udf_that_only_reads_saves_nothing():
    def read(row):
        user = row["user"]
        for word in row["words"]:
            print(word.upper(), user.get("name"), len(row["big"]))
        return {"id": row["id"]} if "id" in row else row

    row = {"id": 1, "user": {"name": "a"}, "words": ["w"], "big": [[]], "lock": threading.Lock()}
    assert saver(read)(row) is None


def test_values_that_cannot_change_need_nothing():
    values = [datetime.datetime.now(), decimal.Decimal(1), uuid.uuid4(), Path(), HTTPStatus.OK]
    values += [re.compile("a"), re, tag, Record, pa.table({"a": [1]}), pa.array([1]), pd.NaT]
    assert saver_for(None, ())(*values, np.float32(1), pd.Timestamp(0), pd.NA) is None


def test_saving_runs_no_code_of_the_users():
    calls = []
    names = [
        "__iter__",
        "__len__",
        "__getitem__",
        "__getattribute__",
        "__reduce_ex__",
        "copy",
        "keys",
        "items",
    ]
    spies = {name: lambda *_, name=name: calls.append(name) for name in names}
    bases = dict, OrderedDict, list, tuple, set, deque, bytearray, object
    rows = [type("Spy", (base,), spies)() for base in bases]
    assert Input((rows,), {}, saver_for(None, ())(rows)).obstacle is None
    assert calls == []


def test_saving_never_raises():
    row = type("Unhashable", (type,), {"__hash__": None})("Odd", (), {})()
    assert "Odd" in Input((row,), {}, saver(tag)(row)).obstacle


def test_keywords_and_cycles():
    row = {"tags": []}
    row["me"] = row
    token = saver(tag)(row=row)
    tag(row)
    saved = Input((), {"row": row}, token)
    shown = saved.as_arrived()[1]["row"]
    assert shown["me"] is shown
    saved.restore()
    assert row == {"tags": [], "me": row}


@pytest.mark.parametrize(
    ("row", "udf", "reason"),
    [
        (iter([1]), lambda rows: next(rows), "has been drawn from"),
        ((n for n in [1]), lambda rows: next(rows), "has been drawn from"),
        ({"f": io.StringIO("a")}, lambda row: row["f"].read(), "may have been drawn from"),
        ({"sum": hashlib.md5()}, lambda row: row["sum"].update(b"a"), "cannot be saved"),
        ([0] * 2 * walk.LIMIT, lambda row: row.pop(), "too big"),
        (np.empty(300 << 20, "u1"), lambda row: row.view(), "too big"),
    ],
)
def test_obstacles_last_until_the_row_is_replaced(row, udf, reason):
    saved = called(udf, row)
    assert reason in saved.obstacle
    saved.replace((1,), {})
    assert saved.obstacle is None
    assert saved.restore() == ((1,), {})


def test_an_iterator_that_was_not_drawn_from_is_no_obstacle():
    assert called(lambda rows: id(rows), (n for n in [1])).obstacle is None


def test_ways_to_the_outside_are_no_obstacle(tmp_path):
    with closing(sqlite3.connect(":memory:")) as database, open(tmp_path / "out", "w") as file:
        row = [threading.Lock(), threading.RLock(), threading.Event(), threading.Semaphore()]
        row += [queue.SimpleQueue(), logging.getLogger(), database, file, results := queue.Queue()]
        saved = called(lambda row: row.pop().put(1), row)
        assert saved.obstacle is None
        saved.restore()
    assert row[-1] is results
    assert results.get_nowait() == 1


def test_a_large_total_is_saved_by_what_can_change():
    def add(total, row):
        total["count"] += 1
        total["last"] = row
        total["rows"].append(row)
        return total

    total = {"count": 0, "rows": list(range(5000))} | dict.fromkeys(range(5000))
    expected = copy.deepcopy(total)
    saved = called(add, total, 1, accumulator=True)
    assert saved.obstacle is None
    saved.restore()
    assert total == expected
    assert "too big" in called(lambda total: total.popitem(), total, accumulator=True).obstacle


@pytest.mark.parametrize("live", [True, False])
def test_repairs_survive_and_the_udfs_changes_do_not(live):
    tags = ["a", "b"]
    row = {"lat": None, "junk": 0, "tags": tags, "user": {}}
    saved = called(tag, row)
    target = row if live else arrived(saved)
    with saved.repairing():
        target["lat"] = 3
        del target["junk"]
        target["tags"][0] = "A"
        target["tags"].append("mine")
        target["user"]["name"] = "u"
    expected = {"lat": 3, "tags": ["A", "b", "mine"], "user": {"name": "u"}}
    assert arrived(saved) == expected
    saved.restore()
    assert row == expected
    assert row["tags"] is tags


def test_the_udf_may_run_on_between_repairs():
    row = {"tags": None}
    saved = Input((row,), {}, saver(tag)(row))
    with saved.repairing():
        row["tags"] = ["mine"]
    tag(row)
    with saved.repairing():
        row["lat"] = 3
    assert saved.restore() == (({"tags": ["mine"], "lat": 3},), {})


def test_may_be_shown_and_restored_in_the_midst_of_a_repair():
    row = {"tags": ["a"]}
    saved = called(tag, row)
    with saved.repairing():
        arrived(saved)["tags"].append("mine")
        arrived(saved)["lat"] = 3
        saved.restore()
    assert arrived(saved) == row == {"tags": ["a", "mine"], "lat": 3}


def test_repairs_cells():
    table, array = pd.DataFrame({"x": [1, 2], "y": [None, 1.0]}), np.array([1, np.nan, 3])
    saved = called(lambda table, array: (add_column(table), array.put(0, 9)), table, array)
    with saved.repairing():
        table.loc[1, "x"] = 5
        table["y"] = table["y"].fillna(0)
        array[2] = 5
    assert saved.obstacle is None
    saved.restore()
    pd.testing.assert_frame_equal(table, pd.DataFrame({"x": [1, 5], "y": [0, 1.0]}))
    np.testing.assert_equal(array, [1, np.nan, 5])


def test_saving_imports_little():
    heavy = "{'numpy', 'pandas', 'inspect', 'dataclasses', 'flowdap.snapshots.input'}"
    script = f"import sys, flowdap.snapshots; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
