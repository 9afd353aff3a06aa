"""Proofs that a failed call has not changed its total."""

from collections import Counter, defaultdict

import pytest

from flowdap.snapshots.untouched import History


class Tally:
    def __init__(self):
        self.seen = set()

    @property
    def counted(self):
        self.seen.add("read")
        return self.seen


def is_spared(body, total):
    namespace = {}
    exec(f"def udf(t, r):\n {body}\n return t", namespace)
    with pytest.raises(ValueError, match="invalid literal") as caught:
        namespace["udf"](total, "x")
    entry = caught.tb.tb_next
    return History(entry.tb_frame.f_code, entry.tb_lasti, "failed").spares("t", total)


@pytest.mark.parametrize(
    ("body", "total"),
    [
        ("t.add(int(r))", set()),
        ("n = int(r); t.clear()", {}),
        ("t[int(r)] += 1", defaultdict(int)),
        ("t[r] += int(r)", Counter()),
        ("t[r] += int(r)", {"x": 1}),
        ("t[r] = t.get(r, 0) + 1 + int(r)", {"a": 1}),
        ("t[r].append(int(r))", {"x": []}),
        ("part = t['x']; part.append(int(r))", {"x": []}),
        ("if not t or r not in t: t.add(int(r.strip()))", {1}),
        ("t.seen.add(int(r))", Tally()),
    ],
)
def test_untouched(body, total):
    assert is_spared(body, total)


@pytest.mark.parametrize(
    ("body", "total"),
    [
        ("t.add(1); t.add(int(r))", set()),
        ("t[r] += int(r)", defaultdict(int)),
        ("t['a'][r] += int(r)", {"a": defaultdict(int)}),
        ("t[r] = 1; int(r)", {}),
        ("del t[r]; int(r)", {"x": 1}),
        ("t |= {1}; int(r)", set()),
        ("t[r] += [1]; int(r)", {"x": []}),
        ("t.get(r).append(1); int(r)", {"x": []}),
        ("{}.get(r, t).append(1); int(r)", []),
        ("t.setdefault(r, []).append(int(r))", {}),
        ("add = t.add; add(1); int(r)", set()),
        ("u = t if r else []; u.append(1); int(r)", []),
        ("(t or []).append(1); int(r)", [0]),
        ("[t][0].append(1); int(r)", []),
        ("list.append(t, 1); int(r)", []),
        ("for c in '1' + r: t.add(int(c))", set()),
        ("t.extend(map(int, '1' + r))", []),
        ("[t.add(int(c)) for c in '1' + r]", set()),
        ("try: int(r)\n finally: t.add(1)", set()),
        ("try: int(r)\n except ValueError: t.add(1); raise", set()),
        ("try: t.add(1); 1 / 0\n except ZeroDivisionError: int(r)", set()),
        ("locals()['t'].add(1); int(r)", set()),
        ("t.counted.add(int(r))", Tally()),
        ("t.seen = 1; int(r)", Tally()),
    ],
)
def test_touched(body, total):
    assert not is_spared(body, total)
