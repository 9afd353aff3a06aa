def test_a_condition_that_raises_is_no_exception_of_the_jobs(debugger, script):
    job = script("""
        def work(n):
            return n  # @return
        print([work(n) for n in range(3)])
        """)
    debugger.launch(job).break_at(job, "return", condition="1 // n > 5")
    debugger.request("setExceptionBreakpoints", filters=["raised"])
    assert debugger.start().finish() == 0
    assert "ZeroDivisionError" in debugger.output("console")
