import threading
from collections import OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from flowdap.values import Budget, summarize
from flowdap.values.children import children_of
from flowdap.values.completion import complete

Row = pytest.importorskip("pyspark.sql").Row

COLUMNS = {"lat": [1.5, 2.5], "the city": ["Oslo", "Lima"]}


@dataclass(frozen=True, slots=True)
class City:
    name: str


class Tagger:
    __slots__ = ("__dict__", "__hidden", "unset")

    def __init__(self):
        self.cache = {}
        self.__hidden = 1


def look(value):
    return children_of(value, Budget(60, 60))


def everything(value):
    children = look(value)
    return children.named() + children.page(0, children.count)


@pytest.mark.parametrize("value", [1, "text", b"x", None, [], {}, object(), iter([1]), len])
def test_leaves(value):
    assert look(value) is None


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ({"b": 1, (1, None): 2}, ["'b'", "(1, None)"]),
        (OrderedDict(a=1), ["'a'"]),
        (deque("ab"), ["0", "1"]),
        (namedtuple("Point", "x y")(1, 2), ["x", "y"]),
        (Row("count", "a b", "c", "c")(1, 2, 3, 4), ["count", "a b", "c", "c #2"]),
        (Tagger(), ["cache", "_Tagger__hidden"]),
        (KeyError("a"), ["args"]),
        (np.eye(2), ["shape", "dtype", "0", "1"]),
        (np.array(1), ["shape", "dtype"]),
        (pd.Series([1], index=[7]), ["shape", "dtype", "name", "index", "0"]),
        (pd.Series({"a": 1}), ["shape", "dtype", "name", "index", "'a'", "0"]),
        (pd.MultiIndex.from_tuples([(1, 2)]), ["shape", "dtype", "name", "0"]),
        (
            pd.DataFrame(COLUMNS),
            ["shape", "dtypes", "columns", "index", "'lat'", "'the city'", "0", "1"],
        ),
        (pa.table(COLUMNS), ["shape", "schema", "column_names", "'lat'", "'the city'", "0", "1"]),
        (pa.chunked_array([[1], [2]]), ["type", "null_count", "0", "1"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_children_are_named_and_their_paths_reach_them(value, names):
    children = everything(value)
    assert [child.name for child in children] == names
    for child in children:
        assert str(eval(f"value{child.path}", {"value": value})) == str(child.value)


def test_no_path_where_python_has_none():
    keys = [object(), float("nan"), float("nan"), "a" * 300, 1 << 20_000]
    children = everything(dict.fromkeys(keys))
    assert len({child.name for child in children}) == 5
    assert {child.path for child in children + everything({1}) + everything({1: 2}.keys())} == {
        None
    }


@pytest.mark.parametrize("kind", [list, tuple, deque, set, np.array, pd.Series, pa.array])
def test_pages(kind):
    children = look(kind(range(5_000)))
    assert children.count == 5_000
    assert [(c.name, c.value) for c in children.page(4_999, 100)] == [("4999", 4_999)]
    assert children.page(5_000, 1) == []


def test_a_big_dict_is_paged():
    children = look({str(i): i for i in range(101)})
    assert (children.named(), children.count) == ([], 101)
    assert children.page(100, 5)[0][:3] == ("'100'", 100, "['100']")


@pytest.mark.parametrize("value", [[0], {"a": 0}, deque([0]), Tagger(), np.zeros(1)])
def test_assignment(value):
    everything(value)[-1].assign(7)
    assert everything(value)[-1].value == 7


@pytest.mark.parametrize("value", [(0,), {0}, City("Oslo"), np.frombuffer(b"x", "u1")])
def test_read_only(value):
    assert everything(value)[-1].assign is None


def test_a_listing_that_hangs_says_so():
    release = threading.Event()

    class Stuck(pd.DataFrame):
        iloc = property(lambda self: release.wait())

    try:
        [child] = children_of(Stuck(COLUMNS), Budget(per_value=0.05)).page(0, 2)
    finally:
        release.set()
    assert child[:2] == ("<error>", "listing took too long")


@pytest.mark.parametrize("base", [object, list, dict, tuple])
def test_looking_runs_nothing(base):
    calls = []

    def record(*arguments):
        calls.append(arguments)

    hooks = dict.fromkeys(["__getattribute__", "__len__", "__iter__", "__getitem__"], record)
    lazy = type("DataFrame", (base,), {**hooks, "rows": property(record)})
    namespace = {
        "lazy": lazy() if base is object else lazy([(1, 2)]),
        "rows": iter([1]),
        "groups": defaultdict(record),
    }
    for child in everything(namespace):
        summarize(child.value, Budget())
        if look(child.value):
            everything(child.value)
    for text in "lazy.", "lazy.rows.", "lazy[0].", "lazy['", "groups['a'].", "next(rows).":
        complete(text, namespace, Budget())
    assert calls == []
    assert next(namespace["rows"]) == 1
