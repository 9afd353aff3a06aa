"""The contracts against Ray itself: flowdap stops for just the values that Ray refuses."""

import pytest

pytestmark = pytest.mark.xdist_group("ray-data")

CASES = {
    "map": [
        "return {'a': 1}",
        "return types.MappingProxyType({'a': 1})",
        "return {'a': object()}",
        "return None",
        "return [given]",
        "return pandas.Series({'a': 1})",
    ],
    "flat_map": [
        "return (given, collections.OrderedDict(given))",
        "return {}",
        "return iter([given])",
        "yield given",
        "return given",
        "return None",
        "return [given, 1]",
        "yield 1",
    ],
    "map_batches": [
        "return {'a': [1, 2], 'b': numpy.zeros((2, 3))}",
        "return {'a': pandas.Series([1])}",
        "return {}",
        "return pandas.DataFrame(given)",
        "return pyarrow.table(given)",
        "return (each for each in [given])",
        "return None",
        "return [given]",
        "return given['id']",
        "return {'a': 1}",
        "return {'a': (1, 2)}",
        "return {'a': [1, 2], 'b': numpy.zeros(1)}",
        "return {'a': [object(), object()], 'b': [1]}",
        "yield [given]",
    ],
    "map_groups": ["return iter([given])", "return {'a': 1}", "return [given]"],
    "filter": ["return None", "return 'yes'"],
}

HEAD = """
import collections, numpy, pandas, pyarrow, types
rows = ray.data.range(1).materialize()

def attempt(method, udf):
    try:
        getattr(rows.groupby(None) if method == "map_groups" else rows, method)(udf).take_all()
    except Exception:
        print(udf.__name__)
"""
CASE = """
def {name}(given):
    {statement}  # @{name}
attempt({method!r}, {name})
"""


@pytest.mark.parametrize("method", CASES)
def test_it_stops_for_what_ray_refuses_and_for_nothing_else(debugger, job, method):
    cases = (
        CASE.format(name=f"{method}_{number}", statement=statement, method=method)
        for number, statement in enumerate(CASES[method])
    )
    script = job(HEAD + "".join(cases))

    stopped = []
    for stop in debugger.run(script).each_stop():
        stopped += stop.names
        assert stop.line == script.line(stop.names[0])
        assert "should return" in stop.body["text"]

    assert stopped == debugger.finish().split()
    assert bool(stopped) == (method != "filter")
