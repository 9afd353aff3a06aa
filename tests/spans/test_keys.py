"""Terms and `%follow` by key, on an engine that does not know which row came from which."""

import pytest

from tests.support.dap import Refused

JOB = """
from concurrent.futures import ProcessPoolExecutor

def parse(n):
    is_big = n > 2  # @parse
    return n

def report(number):
    return number  # @report

if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        rows = list(pool.map(parse, [0, 1, 2, 3, 4, 4]))
        print(list(pool.map(report, [*rows[:5], 9])))
"""


def stops(debugger, job, condition):
    debugger.break_at(job, "report", condition=condition)
    rows = sorted(stop["row"] for stop in debugger.start().each_stop())
    assert (debugger.exit_code, debugger.output()) == (0, "[0, 1, 2, 3, 4, 9]\n")
    return rows


def test_a_repeated_call_is_no_second_row_and_an_unseen_key_is_unknown(debugger, launch):
    condition = "not at(parse, is_big, key=float(number), upstream_key=n)"
    assert stops(debugger, launch(JOB), condition) == ["0", "1", "2"]
    assert "not unique" not in debugger.output("console")
    assert "1 row had unknown state" in debugger.output("console")


def test_a_key_that_is_not_unique_is_reported(debugger, launch):
    condition = "number < 9 and at(parse, is_big, key=number // 2, upstream_key=n // 2)"
    assert stops(debugger, launch(JOB), condition) == ["4"]
    assert "is not unique: several rows of parse have" in debugger.output("console")
    assert "several ancestors in parse" in debugger.output("console")


def test_without_a_key_the_message_shows_what_to_add(debugger, launch):
    assert stops(debugger, launch(JOB), "ever(parse, is_big)") == []
    (news,) = debugger.events("breakpoint")
    assert not news["breakpoint"]["verified"]
    assert "as in ever(parse, is_big, key=ID)" in news["breakpoint"]["message"]


def test_a_term_that_raises_is_reported_once_and_stops_nothing(debugger, launch):
    condition = "at(parse, 1 / 0, key=number, upstream_key=n) is None"
    assert stops(debugger, launch(JOB), condition) == []
    assert debugger.output("console").count("raised ZeroDivisionError") == 1


def test_follow_takes_a_key(debugger, launch):
    job = launch(JOB)
    debugger.break_at(job, "parse", condition="n == 3")
    debugger.start().stop()
    with pytest.raises(Refused, match="%follow key=ID"):
        debugger.command("%follow")
    debugger.command("%follow key=row")
    stop = debugger.stop()
    assert (stop.line, stop["number"]) == (job.line("report"), "3")
    assert stop.resume().finish() == 0
