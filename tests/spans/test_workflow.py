"""Terms on a Workflow, which carries their states on its rows."""

import pytest

from tests.support.dap import Refused

JOB = """
import gates
from flowdap import Workflow

def widen(n):
    radius = 0
    while radius < n:
        radius += 1  # @grow
    return radius

def search(n):
    tokens = ["word"] * 3000 * (n % 2)  # @first
    radius = widen(n)
    if n % 3 == 0:
        tokens.append(n)  # @append
    tokens.clear()  # @clear
    return n

def between(n):
    return n + 100  # @between

def other(n):
    return n  # @other

def tag(n):
    zone = "EST" if n % 2 else "CST"  # @enter
    return n, zone  # @tag

flow = Workflow()
numbers = flow.source(range(8))
numbers.sink(other)
tagged = numbers.map(search).map(between).map(tag)
if __name__ == "__main__":
    print(len(tagged.collect()))
    print("done")  # @done
"""


def rows_stopped_on(debugger):
    rows = [int(stop["row"]) for stop in debugger.start().each_stop()]
    assert (debugger.exit_code, debugger.output()) == (0, "8\ndone\n")
    return rows


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("ever(search, radius > 3, line={grow}) and zone == 'EST'", [105, 107]),
        ("not ever(search, True, line={append}) and n < 103", [101, 102]),
        ("at(search, radius, line={grow}) == 2 or at(between, n) == 6", [103, 106]),
        ("at(search, tokens, line={clear})[-1:] == [n - 100]", [100, 103, 106]),
        ("at(search, n, line={append}) is None and n > 104", [105, 107]),
        ("ever(search, n == 1) and 1 / (n - 100)", [101]),
    ],
)
def test_it_stops_on_just_the_rows_that_meet_it(debugger, launch, condition, rows):
    job = launch(JOB)
    lines = {each: job.line(each) for each in ("grow", "append", "clear")}
    (breakpoint,) = debugger.break_at(job, "tag", condition=condition.format(**lines))
    assert breakpoint["verified"]
    assert rows_stopped_on(debugger) == rows
    assert debugger.output("console") == ""


@pytest.mark.parametrize(
    ("transfer", "shown"),
    [("auto", "embedded or stored upstream"), ("embed", "embedded"), ("store", "stored upstream")],
)
def test_values_show_in_the_scope_the_console_and_a_log(debugger, launch, transfer, shown):
    job = launch(JOB, stateTransfer=transfer)
    term = f"at(search, tokens, line={job.line('clear')})"
    log = {"logMessage": f"{{n}} had {{len({term}):,}}", "condition": "n < 102"}
    debugger.break_at(job, ("enter", log), ("tag", {"condition": f"{term} == [6]"}))
    stop = debugger.start().stop()
    assert stop.values("Upstream") == {term: "[6]"}
    assert stop[f"{term} + [1]"] == "[6, 1]"
    with pytest.raises(Refused, match="not being captured"):
        stop["at(search, radius)"]
    assert f"{term}  {shown}  " in debugger.command("%graph")
    assert stop.resume().finish() == 0
    assert debugger.output("console") == "100 had 1\n101 had 3,000\n"


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("ever(serch, True)", "no UDF named serch so far. It has: other, search, between, tag"),
        ("ever(other, True)", "other is not upstream of tag. Upstream UDFs: search, between"),
        ("ever(tag, True)", "tag is not upstream of tag"),
        ("ever(between, True, line=6)", "Line 6 is outside between, which runs lines 18 to 19"),
        ("at(search)", "at takes (UDF, EXPR, line=N"),
        ("at(search, n, line=n)", "must be a number"),
    ],
)
def test_a_term_that_cannot_work_leaves_it_unverified(debugger, launch, condition, message):
    job = launch(JOB)
    _, first = debugger.break_at(job, "done", ("tag", {"condition": condition}))
    stop = debugger.start().stop()
    news = [each["breakpoint"] for each in debugger.events("breakpoint")]
    assert not [first, *news][-1]["verified"]
    assert message in [first, *news][-1]["message"]
    assert stop.resume().finish() == 0


def test_rows_that_passed_before_it_was_set_are_counted_and_never_stop(debugger, launch):
    job = launch(JOB)
    debugger.request("setExceptionBreakpoints", filters=["raised"])  # nor as exceptions
    job.edit("def tag(n):", "def tag(n):\n    gates.wait('set')")
    debugger.break_at(job, "first", condition="n == 5")
    stop = debugger.start().stop()
    debugger.break_at(job, "tag", condition="not ever(search, n == 6)")
    job.path.with_name("set").touch()
    stop.resume()
    assert [stop["row"] for stop in debugger.each_stop()] == ["107"]
    assert "6 rows had unknown state for ever(search, n == 6)" in debugger.output("console")


def test_a_terms_line_follows_an_edit(debugger, launch):
    job = launch(JOB)
    term = {"condition": f"at(search, n * 2, line={job.line('append')}) in (0, 12)"}
    debugger.break_at(job, ("first", {"condition": "n == 1"}), ("tag", term))
    stops = debugger.start().each_stop()
    seen = [next(stops)["row"]]
    job.edit("    radius = widen(n)\n", "    radius = widen(n)\n    radius += 0\n    n += 0\n")
    seen += [stop["row"] for stop in stops]
    assert sorted(seen) == ["1", "100", "106"]


def test_the_users_own_at_is_no_term(debugger, launch):
    job = launch(JOB.replace("def other", "def at(n, m): return n == m\ndef other"))
    debugger.break_at(job, "tag", condition="at(n, 103)")
    assert rows_stopped_on(debugger) == [103]


def test_follow_goes_with_the_row_from_udf_to_udf(debugger, launch):
    job = launch(JOB)
    debugger.break_at(job, "first", condition="n == 4")
    debugger.start().stop()
    for udf, marker in ("between", "between"), ("tag", "enter"):
        assert debugger.command("%follow") == f"Following the row into {udf}."
        stop = debugger.stop()
        assert (stop.line, int(stop["row"]) % 100) == (job.line(marker), 4)
    with pytest.raises(Refused, match="no UDF after tag"):
        debugger.command("%follow")
    assert stop.resume().finish() == 0


BATCHES = """
from flowdap import Workflow

def score(rows):
    for n in rows:
        if n % 2:
            half = n // 2
            yield n  # @odd
        else:
            yield n

def last(n):
    return n  # @last

if __name__ == "__main__":
    Workflow().source(range(8)).map_batches(score, size=3).map(last).collect()
    print("done")  # @done
"""


def test_batches_need_a_key(debugger, launch):
    job = launch(BATCHES)
    term = f"at(score, half, line={job.line('odd')}{{}}) in (None, 2) and n > 3"
    debugger.break_at(job, *(("last", {"condition": term.format(e)}) for e in ("", ", key=n")))
    assert [stop["n"] for stop in debugger.start().each_stop()] == ["4", "5", "6"]
    (news,) = debugger.events("breakpoint")
    assert "score takes batches" in news["breakpoint"]["message"]
    assert f"line={job.line('odd')}, key=ID)" in news["breakpoint"]["message"]


def test_a_skipped_row_leaves_no_state_on_its_total(debugger, launch):
    job = launch(
        """
        from flowdap import Workflow
        def first(n): return n
        def add(total, n): return total + 6 // n
        def last(pair):
            return pair  # @last
        if __name__ == "__main__":
            totals = Workflow().source([1, 0, 2]).map(first).reduce_by(lambda n: 7, add, 0)
            print(totals.map(last).collect())
        """,
        onError="skip",
    )
    debugger.break_at(job, "last", condition="not ever(first, n == 0)")
    assert [stop["row"] for stop in debugger.start().each_stop()] == ["(7, 9)"]
