import re

import pytest

DOUBLE = """
    def work(n):
        doubled = n * 2  # @first
        return doubled  # @last
"""

GATED = """
    import gates

    def work(n):
        gates.meet()
        gates.open("both_in_a_row")
        gates.wait("go")
        doubled = n * 2  # @after
        return doubled
"""


def test_a_conditional_breakpoint_stops_the_job_on_the_users_line(debugger, job):
    script = job(DOUBLE)
    (breakpoint,) = debugger.break_at(script, "last", condition="doubled == 4")
    stop = debugger.run(script).stop()

    assert stop.reason == "breakpoint"
    assert stop.body["allThreadsStopped"]
    assert stop.body["hitBreakpointIds"] == [breakpoint["id"]]
    assert debugger.threads()[stop.thread].startswith("work")
    assert stop.names == ["work"]
    assert stop.frames[0]["source"]["path"] == str(script.path)
    assert stop.line == script.line("last")
    assert stop.values("Locals") == {"n": "2", "doubled": "4"}
    assert stop.resume().finish() == "[0, 2, 4, 6]"


def test_a_function_breakpoint_stops_at_the_start_of_the_call(debugger, job):
    script = job(DOUBLE)
    debugger.break_in("work", condition="row == 3")
    stop = debugger.run(script).stop()

    assert (stop.reason, stop.line) == ("function breakpoint", script.line("first"))
    assert stop.values("Locals") == {"n": "3"}
    stop.resume().finish()


def test_hits_are_counted_across_workers_and_log_points_never_stop(debugger, job):
    script = job(DOUBLE, rows=10)
    debugger.break_at(
        script, ("first", {"hitCondition": "% 5"}), ("last", {"logMessage": "{row}->{doubled}"})
    )

    assert [stop.line for stop in debugger.run(script).each_stop()] == [script.line("first")] * 2
    logged = {f"{n}->{n * 2}" for n in range(10)}
    debugger.wait_until(lambda: set(re.findall(r"\S+->\S+", debugger.output("console"))) == logged)


def test_a_helper_in_another_file_stops_and_knows_the_row(debugger, job):
    helpers = debugger.module("""
        def scale(value):
            return value * 10  # @scale
    """)
    script = job(f"""
        from {helpers.path.stem} import scale

        def work(n):
            return scale(n + 1)
    """)
    debugger.break_at(helpers, "scale", condition="row == 1")
    stop = debugger.run(script).stop()

    assert stop.names == ["scale", "work"]
    assert stop.frames[0]["source"]["path"] == str(helpers.path)
    assert (stop["value"], stop["row"]) == ("2", "1")
    assert stop.resume().finish() == "[10, 20, 30, 40]"


def test_a_breakpoint_set_during_the_run_reaches_rows_in_progress_and_later(debugger, job, gates):
    script = job(GATED)
    debugger.run(script)
    gates.wait("both_in_a_row")
    debugger.break_at(script, "after")
    gates.open("go")

    assert sorted(stop["n"] for stop in debugger.each_stop()) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("name", ["work", "scale"])
def test_a_function_breakpoint_set_during_the_run(debugger, job, gates, name):
    script = job("""
        import gates

        def scale(n):
            return n * 2

        def work(n):
            gates.meet()
            gates.open("both_in_a_row")
            gates.wait("go")
            return scale(n)
    """)
    debugger.run(script)
    gates.wait("both_in_a_row")
    debugger.break_in(name)
    gates.open("go")

    calls_to_come = {"work": 2, "scale": 4}[name]
    assert [stop.names[0] for stop in debugger.each_stop()] == [name] * calls_to_come


def test_the_breakpoint_builtin_stops_in_a_worker(debugger, job):
    script = job("""
        def work(n):
            if n == 2:
                breakpoint()  # @call
            return n
    """)
    stop = debugger.run(script).stop()

    assert (stop.names, stop.line, stop["row"]) == (["work"], script.line("call"), "2")
    assert stop.resume().finish() == "[0, 1, 2, 3]"


def test_a_condition_that_raises_is_false_and_is_reported_once(debugger, job):
    script = job(DOUBLE)
    debugger.break_at(script, "last", condition="n == 3 or 1 / (n - n)")

    assert [stop["n"] for stop in debugger.run(script).each_stop()] == ["3"]
    assert debugger.finish() == "[0, 2, 4, 6]"
    assert debugger.output("console").count("ZeroDivisionError") == 1
    assert "on the row" in debugger.output("console")


def test_a_breakpoint_in_the_driver(debugger, job):
    script = job(DOUBLE)
    debugger.break_at(script, "run")
    stop = debugger.run(script).stop()

    assert (debugger.threads()[stop.thread], stop.line) == ("driver", script.line("run"))
    assert set(stop.scopes()) == {"Locals", "Globals"}
    assert stop.resume().finish() == "[0, 2, 4, 6]"
