"""A breakpoint is in force once it is acknowledged, though it may not be compiled in yet."""

import sys
import textwrap
import zipfile

import pytest

from tests.agent.pools import printed

HELPERS = """
    import gates

    def work(n, *_):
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
    import _thread, atexit, ctypes, gates, os, signal, subprocess, sys, threading, time
    from concurrent.futures import ThreadPoolExecutor
    from multiprocessing import Pipe
    from flowdap import cpython, udfs
    from flowdap.agent import control
    from helpers import count, loop, work

    control.REPORT_SECONDS = 3600  # or the idle agent would soon compile it in
    libc, event = ctypes.CDLL(None), threading.Event()
    pipe, bell = Pipe()  # for good, as the bell may ring after something else has ended the rest

    def wait():
        gates.open("ready")
        gates.wait("go")

    def rest(meanwhile=int, wait=lambda pipe: pipe.recv_bytes(), puts_off=True):
        # As an idle worker does. It is woken by a thread that the agent takes for its own.
        def wake():
            while not all(map(is_waiting, threading.enumerate())):
                time.sleep(0.005)
            gates.open("ready"); gates.wait("go")
            if udfs.debugger.breakpoints.is_stale != (puts_off or sys.version_info >= (3, 12)):
                print("it compiled at the wrong time")
            meanwhile()
            bell.send_bytes(b"")

        cpython.start_hidden_thread(wake)
        wait(pipe)

    def is_waiting(thread):
        top = sys._current_frames()[thread.ident]
        if (name := top.f_code.co_name) == "wait":  # not that of a thread's start
            return top.f_back.f_locals.get("self") is event
        return name in ("_recv", "read_natively", "join", "_wait_for_tstate_lock")

    def read_natively(pipe):
        libc.read(pipe.fileno(), ctypes.create_string_buffer(4), 4)

    def start_native_thread():
        libc.pthread_create(ctypes.byref(ctypes.c_void_p()), None, libc.pause, None)

    def on_native_thread(function=work):
        thread = ctypes.c_void_p()
        callback = ctypes.CFUNCTYPE(None, ctypes.c_long)(function)
        libc.pthread_create(ctypes.byref(thread), None, callback, ctypes.c_long(1))
        libc.pthread_join(thread, None)

    def on_every_kind_of_thread():
        on_native_thread()
        done = _thread.allocate_lock()
        done.acquire()
        _thread.start_new_thread(lambda: (work(1), done.release()), ())
        [threading.Thread(target=work, args=[n]).start() for n in range(8)]
        done.acquire()

    def in_background(function):
        (thread := threading.Thread(target=function, daemon=True)).start()
        return thread

    def ring_alarm():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)

    def descend(depth):
        return descend(depth - 1) if depth else work(1)

    def show_state(plain=work.__code__):
        tools = map(sys.monitoring.get_events, range(6)) if hasattr(sys, "monitoring") else ()
        print(work.__code__ is plain, any([*tools, sys.gettrace(), sys.getprofile()]))

    if __name__ == "__main__":
        suspended = count()
        next(suspended)
{rest}
"""


@pytest.fixture
def start(debugger, script, launch, gates):
    """Gives the file of helpers, once the job waits."""

    def start_job(rest):
        helpers = script(HELPERS, "helpers.py")
        launch(JOB.format(rest=textwrap.indent(textwrap.dedent(rest), " " * 8)))
        debugger.start()
        gates.wait("ready")
        debugger.request("flowdap/graph")  # which ends the agent's last short wait
        return helpers

    return start_job


CASES = {
    "new threads": ("work", "rest(); on_every_kind_of_thread()", 10),
    "background": ("work", "in_background(lambda: (rest(), work(1), work(2))).join()", 2),
    "native thread": ("work", "start_native_thread(); rest(on_native_thread, puts_off=False)", 1),
    "native call": ("work", "rest(on_native_thread, read_natively, puts_off=False)", 1),
    "fork": ("work", "rest(); os.wait() if os.fork() else (work(1), os._exit(0))", 1),
    "signal": ("work", "signal.signal(signal.SIGALRM, work); rest(ring_alarm)", 1),
    "resumed": ("resumed", "rest(); next(suspended)", 1),
    "thrown": ("thrown", "rest(); suspended.throw(KeyError())", 1),
    "running": ("running", "loop()", 3),
}


@pytest.mark.parametrize(("marker", "rest", "hits"), CASES.values(), ids=CASES)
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
    helpers = start("rest(); work(1)")
    debugger.break_at(helpers, "work")
    debugger.break_at(helpers)
    gates.open("go")

    assert printed(debugger) == ""


def test_a_thread_with_no_stack_to_spare_for_the_compiler(debugger, start, gates):
    helpers = start("wait(); print(descend(sys.getrecursionlimit() - 22))")
    debugger.break_at(helpers, "work", condition="n < 0")
    gates.open("go")

    assert printed(debugger) == "2"


def test_a_finder_of_the_users_does_not_deadlock_with_the_compiler(debugger, start, script, gates):
    finder = script(
        """
        import gates

        def find_spec(name, *_):
            if name == "colorsys":
                gates.open("ready"); gates.wait("go")
                return None  # @finding
        """,
        "finder.py",
    )
    start("""
        import finder

        def go_once_it_compiles():
            while "_get_module_lock" not in repr(sys._current_frames()):
                time.sleep(0.005)
            gates.open("go")

        threading.Thread(target=go_once_it_compiles).start()
        sys.meta_path.insert(0, finder)
        import colorsys
    """)
    debugger.break_at(finder, "finding", condition="False")
    debugger.request("flowdap/graph")

    assert printed(debugger) == ""


def test_threads_that_come_to_a_copy_of_the_file_together(debugger, start, script, gates, tmp_path):
    (tmp_path / "build").mkdir()  # where originals are not sought, until a breakpoint is there
    original = script(HELPERS, "build/zipped.py")
    with zipfile.ZipFile(tmp_path / "shipped.zip", "w") as archive:
        archive.write(original.path, "zipped.py")
    start(f"""
        sys.path.append({archive.filename!r})
        import zipped
        from flowdap import copies

        copies._read = lambda *args, read=copies._read: time.sleep(0.02) or read(*args)
        wait()
        [threading.Thread(target=zipped.work, args=[n]).start() for n in range(4)]
    """)
    debugger.break_at(original, "work", logMessage="came by")
    gates.open("go")

    assert printed(debugger) == ""
    assert debugger.output("console").count("came by") == 4


def test_a_breakpoint_in_a_finalizer_that_outlives_the_modules(debugger, launch):
    job = launch("""
        import os

        class Buffer:
            def __del__(self, write=os.write):
                write(1, b"flushed")  # @flush

        if __name__ == "__main__":
            os.buffer = Buffer()
    """)
    debugger.break_at(job, "flush")

    assert printed(debugger.start()) == "flushed"


def test_a_worker_that_is_exiting_still_runs_its_finalizers(debugger, start, gates):
    helpers = start("""
        class Buffer:
            def __del__(self, write=os.write):
                write(1, b"flushed")

        if sys.argv[1:]:
            atexit.unregister(udfs.debugger.at_exit)
            atexit.register(lambda: globals().update(__file__=sys.argv[0]) or wait())
            atexit.register(udfs.debugger.at_exit)
            os.buffer = Buffer()
        else:
            subprocess.run([sys.executable, __file__, "worker"])
    """)
    debugger.request("setExceptionBreakpoints", filters=["raised"])
    debugger.break_at(helpers, "work")
    gates.open("go")

    assert printed(debugger) == "flushed"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="there is no sys.monitoring")
def test_the_job_may_have_a_monitoring_tool_of_its_own(debugger, start, gates):
    helpers = start("sys.monitoring.use_tool_id(4, 'mine'); wait(); work(1)")
    debugger.break_at(helpers, "work", logMessage="came by")
    gates.open("go")

    assert printed(debugger) == ""
    assert debugger.output("console").count("came by") == 1


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the agent uses neither")
@pytest.mark.parametrize(("kind", "puts_off"), [("profile", False), ("trace", True)])
def test_the_job_keeps_its_own_profiler_or_tracer(debugger, start, gates, kind, puts_off):
    helpers = start(f"""
        seen = set()
        sys.set{kind}(lambda frame, *_: seen.add(frame.f_code.co_name))
        rest(puts_off={puts_off})
        work(1)
        print("work" in seen)
    """)
    debugger.break_at(helpers, "work", logMessage="came by")
    gates.open("go")

    assert printed(debugger) == "True"
    assert debugger.output("console").count("came by") == 1


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the agent uses no profiler")
def test_a_thread_that_waits_inside_a_tracer_is_not_at_rest(debugger, start, gates):
    helpers = start("sys.settrace(lambda *_: sys.settrace(None) or rest(puts_off=False)); work(1)")
    debugger.break_at(helpers, "work", logMessage="came by")
    gates.open("go")

    assert printed(debugger) == ""
    assert debugger.output("console").count("came by") == 1


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the agent compiles in the job's own code")
def test_ctrl_c_as_the_main_thread_wakes_from_an_event(debugger, start, gates):
    helpers = start("""
        def interrupted(recompile=udfs.debugger.recompile):
            if threading.get_ident() == threading.main_thread().ident:
                signal.raise_signal(signal.SIGINT)
            recompile()

        udfs.debugger.recompile = interrupted
        try:
            rest(event.set, lambda _: event.wait(), puts_off=False)
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            work(1)
    """)
    debugger.break_at(helpers, "work", logMessage="came by")
    gates.open("go")

    assert printed(debugger) == ""
    assert debugger.output("console").count("came by") == 1


def test_tracing_ends_once_it_is_compiled_in_though_a_thread_never_wakes(debugger, start, gates):
    helpers = start("""
        pipes = Pipe()
        in_background(pipes[0].recv)
        rest(); work(1); show_state()
    """)
    debugger.break_at(helpers, "work", condition="n < 0")
    gates.open("go")

    assert printed(debugger) == "False False"


def test_a_frozen_heap_still_takes_breakpoints(debugger, script, tmp_path):
    library = script("def one():\n    return 1  # @here\n", "site-packages/library.py")
    job = script("""
        import library
        from flowdap import cpython
        cpython.freeze_heap()
        print(library.one())  # @frozen
    """)
    debugger.launch(job, justMyCode=False, env={"PYTHONPATH": str(library.path.parent)})
    debugger.break_at(job, "frozen")
    stop = debugger.start().stop()
    debugger.break_at(library, "here")
    assert stop.resume().stop().line == library.line("here")
