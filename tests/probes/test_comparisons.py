import ast

from hypothesis import example, given, settings
from hypothesis import strategies as st

from flowdap.probes.comparisons import implied_by

LITERALS = ["0", "1", "1.5", "2", "-1", "True", "'a'", "'b'", "None"]
VALUES = [
    -2,
    -1,
    -0.5,
    0,
    0.5,
    1,
    1.25,
    1.5,
    1.75,
    2,
    3,
    float("nan"),
    "",
    "a",
    "aa",
    "b",
    "c",
    None,
]

literals = st.sampled_from(LITERALS)
operators = st.sampled_from(["==", "!=", "<", "<=", ">", ">="])
tests = st.one_of(
    st.builds("row['x'] {} {}".format, operators, literals),
    st.builds("{} {} row.get('x')".format, literals, operators),
    st.builds("{} {} row['x'] {} {}".format, literals, operators, operators, literals),
    st.builds("row['x'] {} ({}, {})".format, st.sampled_from(["in", "not in"]), literals, literals),
    st.just("row['x'] in 'aab'"),
)


def are_exclusive(first, second):
    ones, others = (list(implied_by(ast.parse(e).body[0].value, "row")) for e in (first, second))
    return any(one.excludes(other) for one in ones for other in others)


def holds(test, value):
    try:
        return eval(test, {"row": {"x": value}})
    except TypeError:
        return False


@settings(max_examples=1500)
@given(tests, tests)
@example("row['x'] <= 1", "row['x'] >= 1")
def test_no_value_meets_two_tests_that_are_called_exclusive(first, second):
    if are_exclusive(first, second):
        assert not any(holds(first, value) and holds(second, value) for value in VALUES)


def test_the_usual_contradictions_are_found():
    assert are_exclusive("row['lat'] < 30", "45 < row['lat']")
    assert are_exclusive("row.zone in ('EST', 'CST') and row.n", "row.zone == 'PST'")
    assert are_exclusive("row['id'] != 7", "row.get('id') == 7")
    assert not are_exclusive("row['lat'] < 30", "row['lon'] > 45")
