def walk(job, stop, *timeline):
    """Takes each step, and checks the line at which it ends."""
    for command, marker in timeline:
        stop = stop.step(command)
        assert stop.line == job.line(marker), f"{command} to {marker}"
    return stop


def test_a_step_follows_an_exception_to_its_handler(debugger, launch):
    job = launch("""
        def fail():
            raise ValueError  # @raise

        def work():
            try:
                fail()
            except ValueError:  # @except
                return 1  # @handled

        work()  # @call
        print("done")  # @end
    """)
    debugger.break_at(job, "raise")
    stop = debugger.start().stop()

    walk(job, stop, ("next", "except"), ("next", "handled"), ("next", "call"), ("next", "end"))


def test_a_step_onto_a_breakpoint_stops_there_once(debugger, launch):
    job = launch("""
        def work(n):
            for each in range(n):  # @loop
                n += each  # @body
            return n  # @return

        work(2)
    """)
    debugger.break_at(
        job, "loop", ("body", {"condition": "each == 1"}), ("return", {"hitCondition": "9"})
    )
    stop = debugger.start().stop()

    timeline = ["body", "loop", "body", "loop", "return"]
    assert walk(job, stop, *(("next", each) for each in timeline)).resume().finish() == 0


def test_a_step_stays_in_its_own_level_of_a_recursion(debugger, launch):
    job = launch("""
        def total(n):
            rest = total(n - 1) if n else 0  # @recur
            return n + rest  # @return

        total(3)
    """)
    debugger.break_at(job, "recur", condition="n == 2")

    assert walk(job, debugger.start().stop(), ("next", "return"))["n, rest"] == "(2, 1)"


def test_steps_in_a_generator_udf_and_off_its_end(debugger, launch):
    job = launch("""
        from flowdap import Workflow

        def twice(n):
            yield n  # @first
            yield -n  # @second

        if __name__ == "__main__":
            print(Workflow().source([1, 2]).flat_map(twice).collect())
    """)
    debugger.break_at(job, "first", condition="n == 1")

    stop = walk(job, debugger.start().stop(), ("next", "second"), ("next", "first"))

    assert stop["row"] == "2"
    stop.resume().finish()
    assert debugger.output() == "[1, -1, 2, -2]\n"


def test_a_step_off_a_udf_that_raises_stops_in_the_next_call(debugger, launch):
    job = launch("""
        from concurrent.futures import ThreadPoolExecutor

        def work(n):
            return 1 / n  # @divide

        with ThreadPoolExecutor(1) as pool:
            pool.map(work, [0, 1])
    """)
    debugger.request("setExceptionBreakpoints", filters=[])
    debugger.break_at(job, "divide", condition="n == 0")

    assert walk(job, debugger.start().stop(), ("next", "divide"))["n"] == "1"


def test_a_step_in_does_not_enter_what_a_condition_or_log_message_calls(debugger, launch):
    job = launch("""
        def check(n):
            return False

        def work(n):
            n += 1  # @first
            n += 1  # @second
            n += 1  # @third
            return n  # @return

        work(1)
    """)
    debugger.break_at(
        job, "first", ("second", {"condition": "check(n)"}), ("third", {"logMessage": "{check(n)}"})
    )
    stop = debugger.start().stop()

    walk(job, stop, ("stepIn", "second"), ("stepIn", "third"), ("stepIn", "return"))


def test_a_step_in_through_flowdaps_hooks_shows_nothing_of_theirs(debugger, launch):
    job = launch(
        """
        from concurrent.futures import ThreadPoolExecutor

        def work(n):
            return n

        with ThreadPoolExecutor(1) as pool:
            pool.submit(work, 1)  # @submit
        """,
        justMyCode=False,
    )
    debugger.break_at(job, "submit")

    stop = debugger.start().stop().step("stepIn")

    assert stop.names == ["submit", "<module>"]


def test_a_changed_variable_survives_steps_in_every_kind_of_scope(debugger, launch):
    job = launch("""
        count = 0

        def outer():
            shared, own = 1, 1

            def inner():
                local = 1
                local += 0  # @stop
                return local, shared, count

            return inner(), own

        print(outer())
    """)
    debugger.break_at(job, "stop")
    stop = debugger.start().stop()

    stop.evaluate("local = 2; shared = 3; count = 4")
    stop.evaluate("own = 5", frame=1)
    stop.step().step().resume().finish()

    assert debugger.output() == "((2, 3, 4), 5)\n"


def test_changing_the_row_at_a_stop_revives_a_condition_that_was_ruled_out(debugger, launch):
    job = launch("""
        from multiprocessing import Pool

        def work(n):
            total = 0  # @first
            return total + n  # @return

        if __name__ == "__main__":
            Pool(1).map(work, [1])
    """)
    debugger.break_at(job, "first", ("return", {"condition": "n == 5"}))
    stop = debugger.start().stop()

    stop.evaluate("n = 5")

    assert stop.resume().stop().line == job.line("return")


def test_a_decorated_udf_goes_by_its_own_name(debugger, launch):
    job = launch("""
        import functools
        from multiprocessing import Pool

        def plus_one(function):
            @functools.wraps(function)
            def wrapper(n):
                return function(n + 1)  # @wrapper
            return wrapper

        @plus_one
        def work(n):
            return n  # @return

        if __name__ == "__main__":
            Pool(1).map(work, [1, 2])
    """)
    debugger.break_in("work", condition="row == 2")
    stop = debugger.start().stop()

    assert (stop.names, stop["row, n"]) == (["work", "wrapper"], "(2, 3)")
    walk(job, stop, ("stepOut", "wrapper"))
