"""Data breakpoints."""


def test_a_watch_shows_the_old_and_the_new_value(debugger, job):
    script = job(
        """
        def work(n):
            total = 5
            total += n == 1  # @change
            return total
        """,
        rows=2,
    )
    debugger.break_at(script, "change", condition="n == 1")
    stop = debugger.run(script).stop()
    info = debugger.request(
        "dataBreakpointInfo", variablesReference=stop.scopes()["Locals"], name="total"
    )
    debugger.request(
        "setDataBreakpoints", breakpoints=[{"dataId": info["dataId"], "condition": "new > 5"}]
    )
    stop = stop.resume().stop()
    assert (stop.reason, stop.body["text"]) == ("data breakpoint", "total changed from 5 to 6")
    assert stop.resume().finish() == "[5, 6]"


def test_a_watch_on_the_operator_reaches_every_worker(debugger, job):
    script = job(
        """
        import gates
        class Work:
            def __init__(self):
                self.seen = []
            def __call__(self, n):
                gates.meet()  # @meet
                self.seen.append(n)
                return n
        """,
        udf="Work()",
        rows=2,
    )
    debugger.break_at(script, "meet")
    stop = debugger.run(script).stop()
    info = debugger.request("dataBreakpointInfo", frameId=stop.frames[0]["id"], name="self.seen")
    debugger.request("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]}])
    debugger.break_at(script)
    stop.resume()
    changes = [(stop.reason, stop["n in self.seen"]) for stop in debugger.each_stop()]
    # Threads share the operator, and one may be the first to see both changes.
    assert set(changes) == {("data breakpoint", "True")}
    assert len(changes) == 2 or "ThreadPool" in debugger.engine.source
