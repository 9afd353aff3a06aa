"""Whatever a UDF does to whatever row, a restore undoes it."""

import copy
from collections import OrderedDict, deque
from contextlib import suppress
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap.probes.kinds import SCALARS as SCALAR_TYPES
from flowdap.snapshots import Input, quick_saver, saver_for
from flowdap.snapshots.saver import QUICK_NAMES


def containers(members):
    fields = st.fixed_dictionaries({"a": members, "b": members})
    items = st.lists(members, min_size=1, max_size=2)
    return st.one_of(
        fields,
        fields,
        items,
        items,
        items.map(tuple),
        items.map(deque),
        fields.map(OrderedDict),
        fields.map(lambda found: SimpleNamespace(**found)),
    )


ROWS = containers(containers(containers(st.integers(0, 3)) | st.sets(st.integers(0, 3))))
STATEMENTS = [
    *("{0}['a'] = {1}", "{0}['new'] = 7", "{0}[0] = {1}", "{0}[key] = 7", "del {0}['a']"),
    *("del {0}[0]", "{0}.a = {1}", "del {0}.b", "{0}.append({1})", "{0}.extend([7])"),
    *("{0}['a'] += [7]", "{0}.a += [7]", "{0}.clear()", "{0}.pop()", "wreck({0})", "x = {0}"),
    *("row = {0}", "len({0})", "x = {0} or {1}", "x = {0} if key else {1}", "x, key = {0}, 'b'"),
    *("for x in {0}: x.append(7)", "for x in {0}: x['a'] = 7", "for x in {0}: wreck(x)"),
    *("[wreck(x) for x in {0}]", "wreck({{**{0}}})", "wreck(list({0}))", "wreck({0}.copy())"),
    *("(wreck if key else len)({0})", "(lambda: wreck({0}))()", "x, _ = {0}", "wreck({0}[1:])"),
    *("wreck(list({0}.values()))", "(x := {0}).append(7)", "if {0}: x = {1}", "wreck(*{0})"),
]
STEPS = ["['a']", "['b']", "[0]", "[-1]", ".a", ".get('a')", ".get('b', 0)", "[key]"]


def wreck(value):
    for member in members_of(value):
        if type(member) is not int:
            wreck(member)
    with suppress(AttributeError):
        (vars(value) if type(value) is SimpleNamespace else value).clear()


def members_of(value):
    value = vars(value) if type(value) is SimpleNamespace else value
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple | deque) else []


def identities(value):
    return [id(value), *map(identities, members_of(value))]


def some_path(random, row):
    """Mostly one that exists."""
    path = random.choice(["row", "row", "row", "x"])
    for _ in range(random.randrange(3)):
        for step in random.sample(STEPS, len(STEPS)):
            with suppress(Exception):
                eval(path + step, {"row": row, "x": row, "key": "a"})
                break
        path += step
    return path


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(ROWS, st.randoms(use_true_random=True), st.booleans(), st.booleans())
def test_a_restore_undoes_any_udf(row, random, accumulator, unary):
    expected, shape = copy.deepcopy(row), identities(row)
    for _ in range(10):
        source = "def udf(row, key='a', x=None):\n"
        for statement in random.choices(STATEMENTS, k=random.randint(1, 4)):
            statement = statement.format(some_path(random, row), some_path(random, row))
            source += f"    try:\n        {statement}\n    except Exception:\n        pass\n"
        exec(source, namespace := {"wreck": wreck})
        udf = namespace["udf"]

        token = saver_for(udf.__code__, ["row"], accumulator=accumulator, arity=int(unary))(row)
        test, quickly_saved = quick_saver(udf.__code__, ["row"], ["row"])
        names = QUICK_NAMES | {"SCALARS": SCALAR_TYPES, "row": row}
        with suppress(Exception):
            token = eval(quickly_saved or "None", names) if unary and eval(test, names) else token
        udf(row)
        saved = Input((row,), {}, token)

        assert saved.obstacle is None, source
        assert saved.as_arrived() == ((expected,), {}), source
        assert saved.restore()[0][0] is row
        assert repr(row) == repr(expected), source
        assert identities(row) == shape, source
