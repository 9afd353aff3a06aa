"""A breakpoint is in force once it is acknowledged, though it may not be compiled in yet."""

import sys

import pytest

from tests.agent.pools import printed

HELPERS = """
    import gates

    def work(n):
        return n + 1  # @work

    def count():
        try:
            yield
            yield 1  # @resumed
        except KeyError:
            yield 2  # @thrown

    def loop():
        gates.open("ready"); gates.wait("go")
        for n in range(2): pass  # @running
"""

JOB = """
    import ctypes, gates, os, sys, threading
    from concurrent.futures import ThreadPoolExecutor
    from flowdap.agent import control
    from helpers import count, loop, work

    control.REPORT_SECONDS = 3600  # or the idle agent would soon compile it in

    def wait():
        gates.open("ready")
        gates.wait("go")

    def on_native_thread(function):
        libc, thread = ctypes.CDLL(None), ctypes.c_void_p()
        callback = ctypes.CFUNCTYPE(None, ctypes.c_long)(function)
        libc.pthread_create(ctypes.byref(thread), None, callback, ctypes.c_long(1))
        libc.pthread_join(thread, None)

    def show_state(plain=work.__code__):
        print(work.__code__ is plain, any(map(sys.monitoring.get_events, range(6))))

    suspended = count()
    next(suspended)
    {rest}
"""


@pytest.fixture
def start(debugger, script, launch, gates):
    """Gives the file of helpers, once the job waits."""

    def start_job(rest):
        helpers = script(HELPERS, "helpers.py")
        launch(JOB.format(rest=rest))
        debugger.start()
        gates.wait("ready")
        debugger.request("flowdap/graph")  # which ends the agent's last short wait
        return helpers

    return start_job


@pytest.mark.parametrize(
    ("marker", "rest", "hits"),
    [
        ("work", "wait(); work(1); work(2)", 2),
        ("work", "wait(); on_native_thread(work)", 1),
        ("work", "wait(); [threading.Thread(target=work, args=[n]).start() for n in range(8)]", 8),
        ("work", "wait(); os.wait() if os.fork() else (work(1), os._exit(0))", 1),
        ("resumed", "wait(); next(suspended)", 1),
        ("thrown", "wait(); suspended.throw(KeyError())", 1),
        ("running", "loop()", 3),
    ],
    ids=["calls", "native thread", "threads", "fork", "resumed", "thrown", "running"],
)
def test_no_hit_is_lost_or_doubled(debugger, start, gates, marker, rest, hits):
    debugger.break_at(start(rest), marker, logMessage="came by")
    gates.open("go")

    assert printed(debugger) == ""
    assert debugger.output("console").count("came by") == hits


def test_the_next_row_stops(debugger, start, gates):
    helpers = start("print(list(ThreadPoolExecutor(1).map(work, (wait() or n for n in range(3)))))")
    debugger.break_at(helpers, "work", condition="n == 1")
    gates.open("go")

    assert [stop["row"] for stop in debugger.each_stop()] == ["1"]
    assert debugger.output() == "[1, 2, 3]\n"


def test_a_breakpoint_that_is_taken_back_at_once(debugger, start, gates):
    helpers = start("wait(); work(1)")
    debugger.break_at(helpers, "work")
    debugger.break_at(helpers)
    gates.open("go")

    assert printed(debugger) == ""


@pytest.mark.skipif(sys.version_info < (3, 12), reason="it compiles before it acknowledges")
def test_it_is_compiled_in_when_first_needed_and_tracing_ends(debugger, start, gates):
    helpers = start("wait(); show_state(); work(1); show_state()")
    debugger.break_at(helpers, "work", condition="n < 0")
    gates.open("go")

    assert printed(debugger) == "True True\nFalse False"
