"""Edits reach an engine's workers, whichever way it ships code to them."""

import pytest

from tests.support.dap import Refused


def test_an_operator_a_closure_and_a_decorator_take_one_edit(debugger, job):
    script = job(
        """
        import functools, math
        UNUSED = 100

        def logged(function):
            @functools.wraps(function)
            def wrapper(n):
                return function(n)
            return wrapper

        @logged
        def divide(n):
            return 12 // (n - 2)

        def adder(amount):
            return lambda n: n + amount

        add = adder(0)

        class Operator:
            def __call__(self, n):
                return add(divide(n))
        """,
        udf="Operator()",
    )
    debugger.run(script).stop()
    script.edit("12 // (n - 2)", "12 // (n - 2) if n != 2 else -1")
    script.edit("return function(n)", "return function(n) if n != 2 else function(n) * 50")
    script.edit("n + amount", "n + amount if n != -50 else math.isqrt(UNUSED) + n")
    script.edit("add(divide(n))", "self.sign(add(divide(n)))\n    def sign(self, n): return n")
    debugger.command("%retry")
    assert debugger.finish() == "[-40, -12, -6, 12]"


def test_a_helper_s_edit_reaches_the_workers_of_a_later_run(debugger, job):
    helper = debugger.module("""
        OFFSET = 2
        def divide(n):
            return 12 // (n - OFFSET)
        """)
    script = job(
        f"""
        from {helper.path.stem} import divide
        def work(n):
            return divide(n)
        if __name__ == "__main__":
            import engine
            engine.run(work, 4)
        """
    )
    debugger.run(script).stop()
    helper.edit("OFFSET = 2", "OFFSET = 4")
    debugger.command("%retry")
    assert debugger.finish() == "[-12, -6, -4, -3]"


def test_a_breakpoint_follows_its_line_into_the_new_code(debugger, job):
    script = job("""
        def work(n):
            total = n + 1
            return total  # @here
        """)
    [before] = debugger.break_at(script, "here", condition="n == 3")
    debugger.run(script).stop()
    script.edit("    total = n + 1", "    extra = 100 * (n == 3)\n    total = n + 1 + extra")
    debugger.command("%retry")
    stop = debugger.stop()
    assert (stop.line, stop["total"]) == (script.line("here"), "104")
    assert stop.body["hitBreakpointIds"] == [before["id"]]
    assert stop.resume().finish() == "[1, 2, 3, 104]"


def test_an_edit_that_workers_cannot_take_changes_nothing(debugger, job):
    script = job("""
        import gates
        def work(n):
            gates.meet()
            return n  # @here
        """)
    debugger.break_at(script, "here", hitCondition="1")
    stop = debugger.run(script).stop()
    script.edit("import gates", "import gates, no_such_module")
    script.edit("return n", "return -n")
    with pytest.raises(Refused, match="no_such_module"):
        stop.resume()
    debugger.stop()
    debugger.command("%retry")
    assert debugger.finish() == "[0, 1, 2, 3]"
    assert "Going on with the old code of job.py" in debugger.output("console")
    script.path.unlink()  # the session outlives the test
