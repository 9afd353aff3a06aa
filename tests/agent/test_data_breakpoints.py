"""Watches on locals and on the operator's attributes."""

import pytest

from tests.agent.pools import on_threads

OPERATOR = """
    import collections
    class Work:
        def __init__(self):
            self.kept = {}
        def helper(self, n):
            self.kept = n
        def __call__(self, n):
            {}  # @change
"""


def watch(stop, name, **options):
    debugger = stop.debugger
    info = debugger.request("dataBreakpointInfo", frameId=stop.frames[0]["id"], name=name)
    debugger.request("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"], **options}])


def changes(debugger, job, name, **options):
    debugger.break_at(job, "change")
    stop = debugger.start().stop()
    watch(stop, name, **options)
    debugger.break_at(job)
    texts = [each.body["text"] for each in stop.resume().each_stop()]
    assert debugger.exit_code == 0
    return [text.removeprefix(f"{name} changed from ") for text in texts]


@pytest.mark.parametrize(
    ("initial", "statement", "expected"),
    [
        ("0", "self.kept += n", ["0 to 1", "1 to 3"]),
        ("0", "self.kept = 0", []),
        ("0", "self.helper(n)", ["0 to 1", "1 to 2"]),
        ("[]", "self.kept.append(n)", ["[] to [1]", "[1] to [1, 2]"]),
        ("[5, 6]", "return self.kept.pop()", ["[5, 6] to [5]", "[5] to []"]),
        ("{}", "self.kept[0] = n", ["{} to {0: 1}", "{0: 1} to {0: 2}"]),
        ("{0: []}", "self.kept[0].append(n)", ["{0: []} to {0: [1]}", "{0: [1]} to {0: [1, 2]}"]),
        ("[]", "kept = self.kept\n            kept.append(n)", ["[] to [1]", "[1] to [1, 2]"]),
        ("[]", "self.kept = ()", ["[] to ()"]),
        ("[]", "self.kept = {}", ["[] to {}"]),
    ],
)
def test_an_attribute(debugger, launch, initial, statement, expected):
    first, newline, rest = statement.partition("\n")
    source = OPERATOR.format(initial, first) + rest + newline
    job = launch(on_threads(source, [1, 2], udf="Work()"))

    assert changes(debugger, job, "self.kept") == expected


def test_a_deque(debugger, launch):
    source = OPERATOR.format("collections.deque([0], 1)", "self.kept.append(n)")
    job = launch(on_threads(source, [1, 2], udf="Work()"))

    assert len(changes(debugger, job, "self.kept")) == 2


LOOP = """
    def work(n):
        total = 0  # @change
        for step in range(n):
            total += step
        return total
"""


def test_a_local_in_the_running_call_and_in_later_ones(debugger, launch):
    job = launch(on_threads(LOOP, [2, 3]))

    first = ["<unset> to 0", "0 to 1"]
    assert changes(debugger, job, "total") == [*first, *first, "1 to 3"]


def test_a_condition_sees_old_and_new(debugger, launch):
    job = launch(on_threads(LOOP, [2, 3]))

    assert changes(debugger, job, "total", condition="old == 1 and new > row - 1") == ["1 to 3"]


def test_a_global_cannot_be_watched(debugger, launch):
    job = launch(on_threads(LOOP, [1]))
    debugger.break_at(job, "change")
    stop = debugger.start().stop()

    info = debugger.request("dataBreakpointInfo", frameId=stop.frames[0]["id"], name="rows")
    assert info["dataId"] is None
