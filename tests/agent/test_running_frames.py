"""Breakpoints that are set while the code is already running, and what is left afterwards."""

import pytest


def test_a_top_level_loop(debugger, launch, gates):
    job = launch("""
        import gates
        for n in range(3):
            gates.open("looping")
            gates.wait("go")
            print(n)  # @print
    """)
    debugger.start()
    gates.wait("looping")
    debugger.break_at(job, "print", condition="n != 1")
    gates.open("go")

    assert [stop["n"] for stop in debugger.each_stop()] == ["0", "2"]


def test_a_function_that_is_not_yet_defined(debugger, launch, gates):
    job = launch("""
        import gates
        gates.open("started")
        gates.wait("go")

        def outer():
            def inner():
                return 1  # @inner
            return inner()

        outer()
    """)
    debugger.start()
    gates.wait("started")
    debugger.break_at(job, "inner")
    gates.open("go")

    assert [stop.names for stop in debugger.each_stop()] == [["inner", "outer", "<module>"]]


@pytest.mark.parametrize(
    "consumer", ["list(numbers)", "ThreadPoolExecutor().submit(list, numbers)"]
)
def test_a_suspended_generator(debugger, launch, gates, consumer):
    job = launch(f"""
        import gates
        from concurrent.futures import ThreadPoolExecutor

        def count():
            for n in range(3):
                yield n  # @yield

        numbers = count()
        next(numbers)
        gates.open("suspended")
        gates.wait("go")
        {consumer}
    """)
    debugger.start()
    gates.wait("suspended")
    debugger.break_at(job, "yield")
    gates.open("go")

    assert [stop["n"] for stop in debugger.each_stop()] == ["1", "2"]


def test_between_the_yields_of_a_udf(debugger, launch, gates):
    job = launch("""
        import gates
        from flowdap import Workflow

        def letters(word):
            for letter in word:
                yield letter  # @yield
                gates.open("has_yielded")
                gates.wait("go")

        if __name__ == "__main__":
            print(Workflow().source(["abc"]).flat_map(letters).collect())
    """)
    debugger.start()
    gates.wait("has_yielded")
    debugger.break_at(job, "yield")
    gates.open("go")

    assert [stop["row, letter"] for stop in debugger.each_stop()] == [
        "('abc', 'b')",
        "('abc', 'c')",
    ]
    assert debugger.output() == "['a', 'b', 'c']\n"


def test_a_removed_breakpoint_is_gone_from_a_running_frame(debugger, launch):
    job = launch("""
        def count():
            for n in range(3):
                print(n)  # @print
        count()
    """)
    debugger.break_at(job, "print")
    stop = debugger.start().stop()
    debugger.break_at(job)

    assert stop.resume().finish() == 0


@pytest.mark.parametrize("pool", ["Pool", "pool.ThreadPool"])
def test_tracing_is_off_before_a_stop_and_after_it(debugger, launch, pool):
    job = launch(f"""
        import multiprocessing.pool, sys

        def is_traced():
            if sys.gettrace() or sys.getprofile():
                return True
            monitoring = getattr(sys, "monitoring", None)
            return any(
                monitoring.get_events(tool) or monitoring.get_local_events(tool, work.__code__)
                for tool in range(6)
                if monitoring and monitoring.get_tool(tool)
            )

        def work(n):
            n += 0  # @stop
            n += 0
            return is_traced()

        if __name__ == "__main__":
            with multiprocessing.{pool}(1) as pool:
                print(pool.map(work, range(3)), is_traced())
    """)
    debugger.break_at(job, "stop", condition="n == 1")

    debugger.start().stop().step().resume().finish()

    assert debugger.output() == "[False, False, False] False\n"
