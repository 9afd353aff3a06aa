import os
import threading
from collections import namedtuple
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest

from flowdap.values import Budget
from flowdap.values.completion import complete

Row = pytest.importorskip("pyspark.sql").Row

NAMESPACE = {
    "row": {"user": SimpleNamespace(name="Ada"), "it's": 1, 3: 4},
    "rows": [Row(city="Oslo")],
    "i": 0,
    "point": namedtuple("Point", "lat lon")(1.0, 2.0),
    "frame": pd.DataFrame({"lat": [1], "the city": ["Oslo"]}),
    "table": pa.table({"lat": [1]}),
    "os": os,
}


@pytest.mark.parametrize(
    ("text", "replaced", "expected"),
    [
        ("1 + ro", 2, {"round": "function", "row": "variable", "rows": "variable"}),
        ("x = 1\nwhi", 3, {"while": "keyword"}),
        ("KeyE", 4, {"KeyError": "class"}),
        ("os", 2, {"os": "module"}),
        ("os.path.jo", 2, {"join": "function"}),
        ('print("#", row["user"].na', 2, {"name": "property"}),
        ("row['user'].name.upp", 3, {"upper": "function"}),
        ("rows[-1].ci", 2, {"city": "property"}),
        ("rows[i]['c", 1, {"city": "value"}),
        ("point.lat.is_", 3, {"is_integer": "function"}),
        ('row["', 0, {"it's": "value", "user": "value"}),
        ("row['i", 1, {"it\\'s": "value"}),
        ('frame["the c', 5, {"the city": "value"}),
        ('table["', 0, {"lat": "value"}),
        ("frame.lat", 3, {"lat": "property"}),
        ("frame['lat'].value_c", 7, {"value_counts": "function"}),
    ],
)
def test_completions(text, replaced, expected):
    length, found = complete(text, NAMESPACE, Budget(60, 60))
    assert (length, dict(found)) == (replaced, expected)


@pytest.mark.parametrize(
    "text", ["f().ro", "f().row.", "missing.", "row['no'].", "'ro", "# ro", "1.", "12", "rows[9]."]
)
def test_nothing_to_offer(text):
    assert complete(text, NAMESPACE, Budget()) == (0, [])


def test_the_list_is_bounded():
    assert len(complete("", {f"v{i}": i for i in range(2_000)}, Budget())[1]) == 500


def test_a_blocked_dir_leaves_what_is_stored():
    release = threading.Event()

    class Remote:
        known = 1

        def __dir__(self):
            release.wait()

    try:
        found = complete("remote.", {"remote": Remote()}, Budget(per_value=0.05))
    finally:
        release.set()
    assert found == (0, [("known", "property")])
