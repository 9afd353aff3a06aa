from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from flowdap.probes.folding import both, of_scalars

TESTS = st.recursive(
    st.sampled_from(["a", "b", "c", "not ()"]),
    lambda inner: st.one_of(
        st.builds("not ({})".format, inner),
        st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=6,
)


@given(TESTS, TESTS)
def test_the_joined_test_is_true_when_both_are(first, second):
    for values in product([False, True], repeat=3):
        names = dict(zip("abc", values, strict=True))
        assert eval(both(first, second), names) == (eval(first, names) and eval(second, names))


def test_what_the_saver_has_asked_is_not_asked_again():
    saver = "type(row) is dict and type(row['n']) in SCALARS"
    plan = "(_type(row) is _dict or other) and not () and _type(row['n']) in _scalars and row['n']"
    assert both(saver, plan) == f"({saver}) and (row['n'])"


def test_scalars_are_spared_only_the_tests_of_their_type():
    test = "type(a) in SCALARS and type(b) in READABLE and type(c) in SCALARS and not a == 1"
    assert of_scalars(test, "ab") == "type(c) in SCALARS and (not a == 1)"
    assert of_scalars("type(a) in SCALARS", "a") == "True"
