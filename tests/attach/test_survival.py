"""Jobs and clients that misbehave, and leave the session usable."""

import os
import re
import signal

import pytest

from flowdap_adapter.dap.client import BEHIND_BYTES
from flowdap_adapter.dap.threads import AT_ONCE
from tests.attach.guests import attach
from tests.support.dap import Refused
from tests.support.gates import eventually

PID = "__import__('os').getpid()"


def left_out(console):
    return sum(int(each.replace(",", "")) for each in re.findall(r"Left out ([\d,]+)", console))


def test_a_worker_dies_in_an_evaluation_and_the_next_stop_is_shown(debugger, script):
    job = script("""
        import multiprocessing, gates

        def work(n):
            gates.meet()
            print(n)  # @work

        workers = [multiprocessing.get_context("fork").Process(target=work, args=[7]) for _ in "ab"]
        for each in workers:
            each.start()
        for each in workers:
            each.join()
    """)
    debugger.launch(job).break_at(job, "work")
    first = debugger.start().stop()

    with pytest.raises(Refused, match="That worker has ended"):
        first[f"__import__('os').kill({PID}, 9)"]

    second = debugger.stop()
    assert first.thread not in debugger.threads()
    with pytest.raises(Refused, match="from an earlier stop"):
        first["n"]
    second["n += 1"]
    assert (second.resume().finish(), debugger.output()) == (0, "8\n")


def test_a_worker_dies_in_a_step(debugger, script):
    job = script("""
        import gates
        from concurrent.futures import ProcessPoolExecutor

        def work(n):
            gates.wait("never")  # @work

        if __name__ == "__main__":
            with ProcessPoolExecutor(1) as pool:
                error = pool.submit(work, 1).exception()
            print(error)  # @after
    """)
    debugger.launch(job).break_at(job, "work", "after")
    stop = debugger.start().stop()
    pid = int(stop[PID])
    debugger.request("next", threadId=stop.thread)

    os.kill(pid, signal.SIGKILL)

    stop = debugger.stop()
    assert stop["type(error).__name__"] == "'BrokenProcessPool'"
    assert stop.resume().finish() == 0


@pytest.mark.parametrize("pool", ["ThreadPoolExecutor", "ProcessPoolExecutor"])
def test_a_udf_forks_and_both_sides_stop(debugger, script, pool):
    job = script(f"""
        import os
        from concurrent.futures import {pool}

        def work(n):
            if not (child := os.fork()):
                os._exit(n)  # @child
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return status  # @parent

        if __name__ == "__main__":
            with {pool}(1) as pool:
                print(list(pool.map(work, range(3))))
    """)
    debugger.launch(job).break_at(job, "child", "parent")

    seen = []
    for stop in debugger.start().each_stop():
        seen.append((stop.line, stop["row"]))
        if stop.line == job.line("child"):
            stop["n += 10"]

    assert sorted(seen) == [(job.line(side), n) for side in ("child", "parent") for n in "012"]
    assert (debugger.exit_code, debugger.output()) == (0, "[10, 11, 12]\n")
    assert debugger.output("console") == ""


def test_a_fork_while_another_thread_shows_a_warning(debugger, script):
    job = script("""
        import os, threading, time, warnings

        def show(*_):
            if threading.current_thread() is other:
                is_showing.set()
                time.sleep(0.2)

        warnings.showwarning, is_showing = show, threading.Event()
        (other := threading.Thread(target=warnings.warn, args=["slowly"])).start()
        is_showing.wait()
        if not os.fork():
            os._exit(0)  # @child
        os.wait()
    """)
    debugger.launch(job).break_at(job, "child")
    stop = debugger.start().stop()
    assert stop["1 + 1"] == "2"
    assert stop.resume().finish() == 0


CLOSING = """
    import multiprocessing, os, sys
    from pathlib import Path
    import gates

    def work(n):
        return n  # @work

    def shut():
        {}

    shut()
    gates.open("shut")
    gates.wait("go")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        Path("result").write_text(str(pool.map(work, [1])))
"""


@pytest.mark.parametrize(
    "closing",
    [
        "for each in sys.stdin, sys.stdout, sys.stderr: each.close()",
        "os.closerange(0, 3); sys.stdin = sys.stdout = sys.stderr = None",
    ],
    ids=["files", "descriptors"],
)
def test_a_job_closes_its_standard_streams(debugger, script, gates, tmp_path, closing):
    job = script(CLOSING.format(closing))
    debugger.launch(job).start()
    gates.wait("shut")
    debugger.break_at(job, "work")
    gates.open("go")

    stop = debugger.stop()
    stop["print('still here'); n = 2"]

    assert (stop.resume().finish(), debugger.output()) == (0, "still here\n")
    assert (tmp_path / "result").read_text() == "[2]"


def test_a_job_closes_all_descriptors(debugger, script, gates, tmp_path):
    job = script(CLOSING.format("os.closerange(0, 4096); sys.stdout = sys.stderr = None"))
    debugger.launch(job).start()
    gates.wait("shut")
    debugger.wait_until(lambda: len(debugger.events("thread")) == 2)

    assert debugger.threads() == {}
    gates.open("go")

    assert debugger.finish() == 0
    assert (tmp_path / "result").read_text() == "[1]"


@pytest.mark.parametrize("request_", ["launch", "attach"])
def test_a_client_that_stops_reading_misses_only_log_messages(
    debugger, script, start, gates, ps, request_
):
    job = script("""
        import flowdap, gates
        flowdap.enable()
        gates.wait("go")
        for n in range(3_000):
            pass  # @log
        gates.open("logged")
        print("done")  # @end
    """)
    if request_ == "attach":
        start(job.path)
    (attach(debugger) if request_ == "attach" else debugger.launch(job)).start()
    debugger.break_at(job, ("log", {"logMessage": "{'x' * 10_000}"}), "end")

    debugger.is_reading.clear()
    gates.open("go")
    gates.wait("logged")
    eventually(lambda: [each["state"] for each in ps()] == ["paused"])
    debugger.is_reading.set()

    assert debugger.stop().resume().finish() == 0
    console = debugger.output("console")
    assert console.count("x\n") + left_out(console) == 3_000
    assert len(console) < 2 * BEHIND_BYTES, "of 30 MB"


def test_a_client_that_stops_reading_holds_back_output_and_loses_none(debugger, script, gates):
    job = script("""
        import gates, os, sys
        gates.wait("go")
        os.set_blocking(1, False)
        written = 0
        try:
            while written < 10**8:
                written += os.write(1, b"x" * 4096)
        except BlockingIOError:
            gates.open("held back")
        print(written, file=sys.stderr)
    """)
    debugger.launch(job).start()
    debugger.is_reading.clear()
    gates.open("go")
    gates.wait("held back")
    debugger.is_reading.set()

    assert debugger.finish() == 0
    assert len(debugger.output()) == int(debugger.output("stderr"))


def test_a_log_point_is_limited_and_says_what_it_left_out(debugger, script):
    job = script("for n in range(15_000):\n    pass  # @log")
    debugger.launch(job).break_at(job, "log", logMessage="row {n}")
    assert debugger.start().finish() == 0
    console = debugger.output("console")
    assert console.count("row ") + left_out(console) == 15_000
    assert console.splitlines()[:10_000] == [f"row {n}" for n in range(10_000)]


def test_short_lived_workers_do_not_flood_the_client(debugger, script):
    job = script(f"""
        from concurrent.futures import ThreadPoolExecutor

        def work(n):
            return n  # @work

        for n in range({AT_ONCE * 5}):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(work, n)
    """)
    debugger.launch(job).break_at(job, "work", condition=f"n == {AT_ONCE * 5 - 1}")
    stop = debugger.start().stop()
    assert {"reason": "started", "threadId": stop.thread} in debugger.events("thread")
    assert stop.resume().finish() == 0

    events = debugger.events("thread")
    started, exited = (
        sorted(each["threadId"] for each in events if each["reason"] == reason)
        for reason in ("started", "exited")
    )
    assert started == exited
    assert len(started) < AT_ONCE * 3
