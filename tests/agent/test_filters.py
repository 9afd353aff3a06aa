"""Which exceptions stop the job, and what the stop says."""

import pytest

from tests.agent.pools import FAILS_TOGETHER, on_threads, printed, wait_for_turns

DIVIDES = """
    def work(n):
        return 6 // n  # @divide
"""


def set_filters(debugger, *names, **conditions):
    options = [{"filterId": name, "condition": text} for name, text in conditions.items()]
    body = debugger.request("setExceptionBreakpoints", filters=names, filterOptions=options)
    return body["breakpoints"]


def test_chained_exceptions(debugger, launch):
    source = """
        def work(n):
            try:
                try:
                    {}[n]
                except KeyError:
                    int("x")
            except ValueError as cause:
                raise RuntimeError("no good") from cause
    """
    launch(on_threads(source, [1]))
    info = debugger.request("exceptionInfo", threadId=debugger.start().stop().thread)

    (cause,) = info["details"]["innerException"]
    (context,) = cause["innerException"]
    kinds = [each["typeName"] for each in (info["details"], cause, context)]
    assert kinds == ["RuntimeError", "ValueError", "KeyError"]
    assert "line 4, in work" in context["stackTrace"]
    assert "KeyError: 1" in info["description"]


def test_waiting_failures_are_counted_and_go_with_their_filter(debugger, launch):
    launch(on_threads(FAILS_TOGETHER.format(3), [1, 2, 3], workers=3))
    stop = debugger.start().stop()
    wait_for_turns(debugger, 2)

    info = debugger.request("exceptionInfo", threadId=stop.thread)
    assert "2 more of the same kind and line" in info["description"]
    set_filters(debugger)
    assert stop.resume().finish() == 1


def test_a_condition_sees_the_frame_the_row_and_the_error(debugger, launch):
    launch(on_threads("def work(n):\n    key = n * 2\n    return {}[key]\n", [1, 2, 3]))
    set_filters(debugger, udf="row == 1 and key == 2 and error.args == (2,)")

    assert [stop["row"] for stop in debugger.start().each_stop()] == ["1"]


def test_bad_conditions_are_reported(debugger, launch):
    launch(on_threads(DIVIDES, [0, 0]))
    verdicts = set_filters(debugger, "nonesuch", udf="missing", raised="n ==")

    assert [each["verified"] for each in verdicts] == [False, True, False]
    assert debugger.start().finish() == 1
    assert debugger.output("console").count("The condition of the udf filter raised NameError") == 1


def test_uncaught_stops_in_the_driver(debugger, launch):
    job = launch(DIVIDES + "    work(0)")
    stop = debugger.start().stop()

    assert (stop.names, stop.line, stop["n"]) == (["work", "<module>"], job.line("divide"), "0")
    assert stop.resume().finish() == 1


def test_a_repaired_failure_does_not_hide_the_drivers_own(debugger, launch):
    launch(on_threads(DIVIDES, [0], then="work(0)"))
    debugger.start().stop()
    debugger.command("%return 1")

    assert debugger.stop().names == ["work", "<module>"]


def test_uncaught_does_not_repeat_what_raised_showed_in_a_worker(debugger, launch):
    launch(on_threads(DIVIDES, [0]))
    set_filters(debugger, "raised", "uncaught")

    assert [stop.names for stop in debugger.start().each_stop()] == [["work"]]


def test_raised_stops_once_for_each_exception_and_never_for_control_flow(debugger, launch):
    job = launch("""
        import asyncio, contextlib, json

        class Once:
            def __iter__(self):
                return self
            def __next__(self):
                raise StopIteration

        def numbers():
            try:
                yield 1
                yield 2
            finally:
                pass

        async def stream():
            yield await asyncio.sleep(0)

        async def main():
            async for _ in stream():
                pass

        def parse():
            try:
                with contextlib.nullcontext():
                    json.loads("{")  # @parse
            finally:
                pass

        for _ in Once():
            pass
        started = numbers()
        next(started)
        started.close()
        asyncio.run(main())
        with contextlib.suppress(ValueError):
            parse()
    """)
    set_filters(debugger, "raised")

    assert [stop.line for stop in debugger.start().each_stop()] == [job.line("parse")]


@pytest.mark.parametrize("command", ["%retry", "%return 6"])
def test_a_call_is_repaired_from_a_raised_stop(debugger, launch, command):
    launch(on_threads(DIVIDES, [0, 2]))
    set_filters(debugger, "raised", "udf")
    debugger.start().stop()["row = 1"]
    debugger.command(command)

    assert printed(debugger) == "[6, 3]"


def test_a_step_that_raises_ends_in_the_failure(debugger, launch):
    job = launch(on_threads(DIVIDES, [0, 1]))
    debugger.break_at(job, "divide", condition="n == 0")

    stop = debugger.start().stop().step()
    assert (stop.reason, stop["n"]) == ("exception", "0")
    assert stop.resume().finish() == 1


def test_a_call_that_fails_before_its_first_line(debugger, launch):
    job = launch(on_threads("def work(n, scale):  # @def\n    return n * scale\n", [3]))
    set_filters(debugger, udf="row == 3")
    stop = debugger.start().stop()

    assert (stop.line, stop["row, type(error).__name__"]) == (job.line("def"), "(3, 'TypeError')")
    job.edit("scale):", "scale=2):")
    debugger.command("%retry")
    assert printed(debugger) == "[6]"
