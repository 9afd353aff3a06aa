import pandas
import pytest

from flowdap.probes.kinds import SCALARS
from flowdap.snapshots import quick_saver, saver_for
from flowdap.snapshots.saver import QUICK_NAMES

NUMBERS = pandas.Series({"a": 1, "b": 2})
MIXED = pandas.Series({"a": "x", "b": pandas.Timestamp(0)})
NESTED = pandas.Series({"a": [1], "b": 2})


@pytest.mark.parametrize(
    ("body", "row", "is_spared"),
    [
        ("return row['a'] + row.b", NUMBERS, True),
        ("return len(row.a), row.name", MIXED, True),
        ("return use(row['a'])", NESTED, False),
        ("row.a.append(1)", NESTED, False),
        ("row['a'] = row['b']", NUMBERS, False),
        ("row.iloc[0] = row.b", NUMBERS, False),
        ("row.fillna(row.a, inplace=True)", NUMBERS, False),
        ("return row.a, use(row)", NUMBERS, False),
    ],
)
def test_only_a_row_that_cannot_change_goes_unsaved(body, row, is_spared):
    names = {}
    exec(f"def udf(row): {body}", names)
    test, _ = quick_saver(names["udf"].__code__, ["row"], ["row"])

    assert eval(test, QUICK_NAMES | {"SCALARS": SCALARS, "row": row}) == is_spared
    assert (saver_for(names["udf"].__code__, ["row"], arity=1)(row) is None) == is_spared
