"""Terms on every shape of UDF. One log message for each row shows all its states."""

import pytest

SHAPES = """
import functools, multiprocessing
from flowdap import Workflow

def relayed(generate):
    @functools.wraps(generate)
    def relay(n):
        for item in generate(n):
            yield item
    return relay

def forgiving(function):
    @functools.wraps(function)
    def forgive(n):
        try:
            return function(n)
        except ZeroDivisionError:
            return n
    return forgive

@relayed
def split(n):
    for part in 0, 1:
        yield 2 * n + part

@forgiving
def divide(n):
    share = 6 // n
    return n

class Count:
    def __call__(self, n):
        words = ["w"] * n
        size = sum(len(word) for word in words)  # @sum
        return [
            n
            for _ in "x"  # @list
        ][0]

def last(n):
    return n  # @last

if __name__ == "__main__":
    multiprocessing.set_start_method("{method}")
    rows = Workflow().source(range(2)).flat_map(split).map(divide).map(Count())
    print(rows.filter(lambda n: n != 2, name="not two").map(abs).map(last).collect())
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_decorators_objects_lambdas_and_comprehensions(debugger, launch, method):
    job = launch(SHAPES.format(method=method))
    terms = [
        "at(split, part)",
        f"at(Count, len(words), line={job.line('sum')})",
        f"at(Count, size, line={job.line('list')})",
        "at('not two', -n)",
        "at(divide, share)",
    ]
    debugger.break_at(job, "last", logMessage=" ".join(f"{{{each}}}" for each in terms))
    assert (debugger.start().finish(), debugger.output()) == (0, "[0, 1, 3]\n")
    assert debugger.output("console").splitlines() == [
        "0 0 0 0 <UnknownState: it is not known what happened to this row in divide>",
        "1 1 1 -1 6",
        "1 3 3 -3 2",
    ]


def test_follow_passes_a_udf_that_has_no_lines(debugger, launch):
    job = launch(SHAPES.format(method="fork"))
    debugger.break_in("not two", condition="n == 3")
    debugger.start().stop()
    assert debugger.command("%follow") == "Following the row into last."
    stop = debugger.stop()
    assert (stop.line, stop["n"]) == (job.line("last"), "3")
    assert stop.resume().finish() == 0


GENERATOR = """
from flowdap import Workflow

def split(start):
    n = start
    while n < start + 3:
        is_odd = n % 2 == 1
        yield n  # @yield
        n += 1

def last(n):
    return n  # @last

if __name__ == "__main__":
    print(Workflow().source([0, 3]).flat_map(split).map(last).collect())
"""


@pytest.mark.parametrize(
    "condition",
    [
        "not ever(split, is_odd, line={line}, key=n)",
        "not at(split, is_odd, key=n)",
        "(n := at(split, is_odd)) is not None and not n",
    ],
)
def test_each_yield_has_a_state_of_its_own(debugger, launch, condition):
    job = launch(GENERATOR)
    debugger.break_at(job, "last", condition=condition.format(line=job.line("yield")))
    assert [stop["row"] for stop in debugger.start().each_stop()] == ["0", "2", "4"]
    assert debugger.output("console") == ""


def test_a_restart_keeps_a_terms_line_and_counts_hits_afresh(debugger, launch):
    job = launch(GENERATOR)
    condition = f"at(split, is_odd, line={job.line('yield')})"
    debugger.break_at(job, "last", condition=condition, hitCondition="2")
    assert debugger.start().stop()["n"] == "3"
    job.edit("    n = start\n", "    start += 10\n\n    n = start\n")
    debugger.request("restart")
    stop = debugger.stop()
    assert (stop.line, stop["n"]) == (job.line("last"), "13")
    assert stop.resume().finish() == 0


BATCH = """
from flowdap import Workflow

def score(rows):
    for n in rows:
        is_seen = True
    return rows

def last(n):
    return n  # @last

if __name__ == "__main__":
    Workflow().source(range(3)).map_batches(score, size=3).map(last).collect()
"""


def test_keys_that_a_batchs_return_does_not_see_are_unknown(debugger, launch):
    debugger.break_at(launch(BATCH), "last", condition="not ever(score, is_seen, key=n)")
    assert debugger.start().finish() == 0
    assert "2 rows had unknown state" in debugger.output("console")
