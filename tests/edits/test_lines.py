import time

import pytest

from flowdap_adapter.edits.lines import LineMap


def text(words):
    return "\n".join(words.split()).encode()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a b c", "x a b c", [2, 3, 4]),
        ("a b c", "a c", [1, None, 2]),
        ("a b c", "a B c", [1, 2, 3]),
        ("a return(x) c", "a check return(x+1) c", [1, 3, 4]),
        ("a b c d", "c d a b", [3, 4, 1, 2]),
        ("a b", "", [None, None]),
    ],
)
def test_lines_follow(old, new, expected):
    lines = LineMap(text(old), text(new))
    assert [lines.forward(n + 1) for n in range(len(expected))] == expected


def test_a_deleted_line_is_nearest_to_the_next():
    lines = LineMap(text("a b c d"), text("a c"))
    assert [lines.nearest(2), lines.nearest(4)] == [2, 2]


def test_a_long_file_is_quick():
    old = [f"x{n}" if n % 3 else "pass" for n in range(10_000)]
    new = ["top", *(line if n % 50 else line + "!" for n, line in enumerate(old))]
    started = time.process_time()
    assert LineMap(text(" ".join(old)), text(" ".join(new))).forward(9_001) == 9_002
    assert time.process_time() - started < 1
