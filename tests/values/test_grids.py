from collections import namedtuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from flowdap.values.grids import MAX_COLUMNS, MAX_ROWS, grid_of

COLUMNS = {"id": [1, 2, 3], "city": ["Oslo", "Lima", "Pune"]}
Pair = namedtuple("Pair", "id city")


@pytest.mark.parametrize(
    "batch",
    [
        pd.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        COLUMNS,
        {name: np.array(cells) for name, cells in COLUMNS.items()},
        Pair(*map(pd.Series, COLUMNS.values())),
        Pair(*map(pa.array, COLUMNS.values())),
        np.rec.fromarrays(list(COLUMNS.values()), names=list(COLUMNS)),
        pd.DataFrame(COLUMNS).to_dict("records"),
        list(map(Pair, *COLUMNS.values())),
    ],
    ids=lambda batch: type(batch).__name__,
)
def test_every_kind_of_batch_gives_the_same_page(batch):
    grid = grid_of(batch, 1, 5)
    assert (grid["rowCount"], grid["columnCount"], grid["columns"]) == (3, 2, ["id", "city"])
    assert grid["index"] == ["1", "2"]
    assert grid["rows"] == [["2", "'Lima'"], ["3", "'Pune'"]]
    assert grid_of(batch, 9, 5)["rows"] == []


@pytest.mark.parametrize("make", [pd.Series, pd.Index, pa.array, np.array, list, tuple])
def test_one_column(make):
    grid = grid_of(make([1.5, 2.5]), 0, 5)
    assert (grid["columns"], grid["rows"]) == (["value"], [["1.5"], ["2.5"]])


def test_pandas_keeps_its_index_and_its_repeated_columns():
    grid = grid_of(pd.DataFrame([[1, 2.5]], index=["first"], columns=["a", "a"]), 0, 5)
    assert (grid["index"], grid["columns"], grid["rows"]) == (["first"], ["a", "a"], [["1", "2.5"]])


def test_a_missing_field_differs_from_none():
    assert grid_of([{"a": None}, {"b": 1}], 0, 5)["rows"] == [["None", ""], ["", "1"]]


def test_a_page_is_bounded():
    grid = grid_of(np.zeros((1000, 1000)), 0, 10**9)
    assert (grid["rowCount"], grid["columnCount"]) == (1000, 1000)
    assert (len(grid["rows"]), len(grid["rows"][0])) == (MAX_ROWS, MAX_COLUMNS)


def test_escapes_and_surrogates_are_spelled_out():
    grid = grid_of({"\x1b[2J": ["\ud800\n"]}, 0, 5)
    assert (grid["columns"], grid["rows"]) == ([r"'\x1b[2J'"], [[r"'\ud800\n'"]])


@pytest.mark.parametrize("value", [{"id": 1}, Pair(1, "Oslo"), "text", np.array(1), iter([1])])
def test_what_is_not_a_batch(value):
    assert grid_of(value, 0, 5) is None
