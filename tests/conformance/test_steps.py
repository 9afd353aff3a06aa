def test_stepping_over_in_and_out(debugger, job):
    script = job("""
        def double(value):
            doubled = value * 2  # @inside
            return doubled

        def work(n):
            a = double(n)  # @a
            b = double(a)  # @b
            return a + b  # @return
    """)
    debugger.break_at(script, "a", condition="n == 1")
    first = debugger.run(script).stop()

    stop = first.step("next")
    assert (stop.reason, stop.thread, stop.line) == ("step", first.thread, script.line("b"))
    stop = stop.step("stepIn")
    assert (stop.names, stop.line) == (["double", "work"], script.line("inside"))
    stop = stop.step("stepOut")
    assert (stop.names, stop.line) == (["work"], script.line("b"))
    stop = stop.step("next")
    assert (stop.line, stop["b"]) == (script.line("return"), "4")
    assert stop.resume().finish() == "[0, 6, 12, 18]"


def test_a_step_off_the_end_stops_in_that_threads_next_call(debugger, job, gates):
    script = job(
        """
        import gates

        def work(n):
            gates.meet()  # @first
            if n != 0:  # keeps the other worker from taking every row that is left
                gates.wait("go")
            return n  # @return
        """,
        rows=8,
    )
    debugger.break_at(script, "return", condition="n == 0")
    first = debugger.run(script).stop()

    stop = first.step("stepIn")

    assert (stop.reason, stop.thread, stop.line) == ("step", first.thread, script.line("first"))
    assert stop.names == ["work"]
    assert stop["n"] != "0"
    gates.open("go")
    stop.resume().finish()


def test_after_a_step_off_the_last_row_the_job_runs_on(debugger, job):
    script = job(
        """
        def work(n):
            return n + 1  # @return
        """,
        rows=1,
    )
    debugger.break_at(script, "return")
    stop = debugger.run(script).stop()

    debugger.request("next", threadId=stop.thread)

    assert debugger.finish() == "[1]"
    debugger.request("continue", threadId=stop.thread)  # a worker that is kept would stop later
