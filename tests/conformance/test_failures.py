"""Exception filters."""

from tests.conformance.shared import launch_keys

FAILS_ON_TWO = """
def check(n):
    if n == 2:
        raise ValueError(f"bad row:\\n  {n!r}")  # @raise

def work(n):
    check(n)  # @check
    return n
"""


def test_a_failure_is_shown_once_and_then_ends_the_job(engine, new_debugger, job, script, tmp_path):
    script(engine.source, "engine.py")
    failing = job(FAILS_ON_TWO)
    debugger = new_debugger(prefix=engine.prefix).launch(failing, **launch_keys(engine, tmp_path))
    stop = debugger.start().stop()
    assert (stop.names, stop.line) == (["check", "work"], failing.line("raise"))
    assert stop.values("Row")["row"] == "2"
    assert stop.resume().finish() == 1
    assert "bad row" in debugger.output("stderr")


def test_raised_stops_where_the_udf_handles_the_exception(debugger, job):
    script = job("""
        def work(n):
            try:
                return 6 // n  # @divide
            except ZeroDivisionError:
                return -1
        """)
    condition = "isinstance(error, ZeroDivisionError)"
    options = [{"filterId": "raised", "condition": condition}]
    debugger.request("setExceptionBreakpoints", filters=[], filterOptions=options)
    stop = debugger.run(script).stop()
    assert (stop.reason, stop.line, stop["row"]) == ("exception", script.line("divide"), "0")
    assert stop.resume().finish() == "[-1, 2, 3, 6]"
