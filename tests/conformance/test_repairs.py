"""Stop on the failing row, fix the code, and carry on."""

import pytest

from tests.support.dap import Refused

FAILS_ON_TWO = """
def work(n):
    rest = n - 2  # @first
    return 12 // rest  # @divide
"""


def test_a_failure_is_fixed_and_retried(debugger, job):
    script = job(FAILS_ON_TWO, rows=6)
    stop = debugger.run(script).stop()
    assert (stop.reason, stop.line, stop["row"]) == ("exception", script.line("divide"), "2")
    info = debugger.request("exceptionInfo", threadId=stop.thread)
    assert info["exceptionId"] == "ZeroDivisionError"
    with pytest.raises(Refused, match="%retry"):
        debugger.request("next", threadId=stop.thread)
    debugger.stop()

    script.edit("12 // rest", "12 // rest if rest else fallback()")
    script.edit(
        "def work",
        "import math\nSCALE = 10\ndef fallback():\n    return math.floor(SCALE * 9.9)\ndef work",
    )
    debugger.command("%retry")
    assert debugger.finish() == "[-12, -6, 4, 6, 12, 99]"
    assert "Applied the edit of job.py" in debugger.output("console")


def test_restart_frame_stops_at_the_first_line_of_the_new_code(debugger, job):
    script = job(FAILS_ON_TWO)
    stop = debugger.run(script).stop()
    script.edit("    rest = n - 2", "    n = n or 9  # @new\n    rest = n - 2 or 1")
    debugger.request("restartFrame", frameId=stop.frames[0]["id"])
    stop = debugger.stop()
    assert (stop.reason, stop.line, stop["n"]) == ("restart", script.line("new"), "2")
    assert stop.step().step()["rest"] == "1"
    stop.resume().finish()


def test_return_ends_the_call_with_a_value(debugger, job):
    debugger.run(job(FAILS_ON_TWO)).stop()
    debugger.command("%return n * 100")
    assert debugger.finish() == "[-12, -6, 12, 200]"


def test_a_bare_except_cannot_cancel_a_retry(debugger, job):
    script = job("""
        def work(n):
            while True:
                try:
                    return n  # @here
                except:
                    pass
        """)
    debugger.break_at(script, "here", condition="n == 3")
    stop = debugger.run(script).stop()
    stop["row = 30"]
    debugger.command("%retry")
    assert debugger.finish() == "[0, 1, 2, 30]"


def test_one_fix_serves_every_worker_that_failed(debugger, job):
    script = job("""
        import gates
        def work(n):
            gates.meet()
            return n + offset  # @add
        """)
    debugger.run(script).stop()
    script.edit("def work", "offset = 10\ndef work")
    debugger.command("%retry")
    assert debugger.finish() == "[10, 11, 12, 13]"


def test_a_skipped_row_leaves_a_null_or_nothing(debugger, job):
    script = job(FAILS_ON_TWO)
    script.edit("engine.run(work, 4)", "filter(None, engine.run(work, 4))")
    debugger.run(script).stop()
    assert "Recorded and skipped the row in work" in debugger.command("%skip")
    assert debugger.finish() == "[-12, -6, 12]"


def test_all_repairs_every_worker(debugger, job):
    script = job(
        """
        import gates
        class Work:
            scale = 0
            def __call__(self, n):
                gates.meet()
                return n + 10 // self.scale
        """,
        udf="Work()",
        rows=2,
    )
    stop = debugger.run(script).stop()
    debugger.command("%all self.scale = 2")
    assert stop["self.scale"] == "2"
    while stop:
        debugger.command("%retry")
        stop = debugger.next_stop()
        assert stop is None or stop["self.scale"] == "2"
    assert debugger.output().startswith("[5, 6]")
