import array
import datetime
import subprocess
import sys
import threading
from collections import Counter, OrderedDict, UserDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from decimal import Decimal
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap import cpython
from flowdap.values import Budget, summarize

Row = pytest.importorskip("pyspark.sql").Row

Point = namedtuple("Point", "x y")
HUGE = 10_000_000


@dataclass
class Box:
    content: object
    secret: int = field(default=0, repr=False)
    made: ClassVar[int] = 0


class Repr:
    def __init__(self, function):
        self.function = function

    def __repr__(self):
        return self.function()


class Tags(set):
    pass


def show(value, **options):
    return summarize(value, Budget(60, 60), **options)


@pytest.mark.parametrize(
    "value",
    [
        *(Counter("abbccc"), Counter(), Counter(a=1, b="x"), OrderedDict(b=1, a=2), OrderedDict()),
        *(defaultdict(list, a=[1]), deque([1], maxlen=3), Tags({1}), Tags(), UserDict(a=1)),
        *(Point(1, (2,)), Box([1]), Row(a=1, b=Row(c="x")), Row("a"), SimpleNamespace(b=1, a=2)),
        *({"a": 1}.items(), OrderedDict(a=1).keys(), array.array("i", [1]), bytearray(b"'")),
        *(KeyError("a"), OSError(2, "gone"), Decimal("1.5"), datetime.date(2020, 1, 2)),
        *(np.arange(3), np.float64(1), np.array(1), len, int, range(3), object(), sys, ...),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_small_value_is_its_repr(value):
    assert show(value) == show(value, detailed=True) == repr(value)


keys = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
values = st.recursive(
    keys | st.sets(keys) | st.frozensets(keys),
    lambda inner: st.one_of(
        *(st.lists(inner).map(kind) for kind in (list, tuple, deque)),
        *(st.dictionaries(keys, inner).map(kind) for kind in (dict, OrderedDict)),
        st.builds(Box, inner),
        st.builds(Point, inner, inner),
    ),
    max_leaves=15,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(values)
def test_whatever_fits_is_exact_and_the_rest_is_cut(value):
    for detailed, limit in (False, 200), (True, 10_000):
        text = show(value, detailed=detailed)
        if len(repr(value)) <= limit:
            assert text == repr(value)
        else:
            assert text[limit] == "…"
            assert len(text) < limit + 30


@pytest.mark.parametrize(
    "wrap",
    [
        *(list, tuple, deque, Box, lambda items: Point(items, 0), lambda items: Row(a=items)),
        *(ValueError, lambda items: defaultdict(int, enumerate(items))),
        *(lambda items: OrderedDict(enumerate(items)), lambda items: Counter(items)),
        type("Loud", (list,), {"__repr__": lambda self: f"Loud({list(self)})"}),
    ],
)
def test_only_the_items_shown_are_visited(wrap):
    visits = []
    text = show(wrap([Repr(lambda: visits.append(1) or "item") for _ in range(100_001)]))
    assert "item" in text
    assert len(text) < 230
    assert len(visits) < 50


def test_huge_scalars():
    assert show("a" * HUGE).endswith("a… (length 10,000,000)")
    assert len(show(bytes(HUGE), detailed=True)) < 10_030
    assert show(1 << HUGE) == "<int of 10,000,001 bits>"


def test_cycles_and_depth():
    row = {"items": []}
    row["items"] += [row, row["items"], box := Box(None)]
    box.content = box
    assert show(row) == repr(row)
    deep = []
    for _ in range(20_000):
        deep = [deep]
    assert show(deep, detailed=True).startswith("[" * 10_000 + "…")


def test_tables_take_one_line_or_their_own_layout():
    column = np.zeros(HUGE, dtype="int8")
    frame = pd.DataFrame({"lat": column, "lon": column})
    assert show(frame) == "DataFrame shape=(10000000, 2) columns=['lat', 'lon']"
    assert show(pa.table({"lat": column})) == "Table shape=(10000000, 1) columns=['lat']"
    assert show(frame["lat"]).startswith("Series shape=(10000000,) dtype=int8 [0, 0, ")
    assert show(frame.iloc[0]) == "Series shape=(2,) dtype=int8 {'lat': 0, 'lon': 0}"
    assert show(column).startswith("ndarray shape=(10000000,) dtype=int8 [0, 0, ")
    assert show(pa.array([1, None])) == "Int64Array shape=(2,) type=int64 [1, None]"
    assert show(np.eye(2)) == "array([[1., 0.], [0., 1.]])"
    assert show(frame, detailed=True) == repr(frame)


@pytest.mark.parametrize("error", [ValueError, SystemExit, KeyboardInterrupt, GeneratorExit])
def test_a_raising_repr_spoils_only_its_own_place(error):
    def fail():
        raise error("no")

    assert show([Repr(fail), 1]) == f"[<Repr: repr() raised {error.__name__}: no>, 1]"


def test_odd_reprs():
    assert "raised TypeError" in show(Repr(lambda: 1))
    assert show(Repr(lambda: "a\n  b\ud800")) == "a b\\ud800"


def test_a_blocked_repr_is_left_behind():
    release = threading.Event()
    try:
        text = summarize([1, Repr(release.wait)], Budget(per_value=0.3))
    finally:
        release.set()
    assert text == "[1, <Repr: repr() took too long>…"


def test_an_endless_repr_is_ended():
    ended = threading.Event()

    def spin():
        try:
            while True:
                ended.is_set()
        finally:
            ended.set()

    assert summarize(Repr(spin), Budget()) == "<Repr: repr() took too long>"
    assert ended.wait(60)


def test_builtins_need_neither_time_nor_a_thread(monkeypatch):
    monkeypatch.delattr(cpython, "start_hidden_thread")
    row = {"a": [1.5, None, Point(b"x", {2})]}
    assert summarize(row, Budget(0)) == repr(row)
    assert summarize(Repr(str), Budget(0)) == "<Repr: no time left for repr()>"


def test_the_import_is_light():
    code = "import sys, flowdap.values; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "inspect", "dataclasses"} & set(loaded)
