"""Steps and evaluations that wait for something which the pause holds."""

import pytest

from tests.support.dap import Refused

DRIVER = """
    import multiprocessing

    def work(n):
        return n * 2  # @work

    if __name__ == "__main__":
        with multiprocessing.get_context("fork").Pool(2) as pool:
            doubled = pool.map(work, range(3))  # @map
            print(doubled)  # @print
"""

LOCKED = """
    import gates, threading
    from concurrent.futures import ThreadPoolExecutor

    lock = threading.Lock()

    def work(n):
        if n == 0:
            gates.wait("locked")
            with lock:  # @wants
                return n  # @has
        with lock:
            gates.open("locked")
            gates.wait("go")
        gates.open(f"ended_{n}")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(3)))
"""

STUCK = """
    import gates, threading
    from {pool} as Pool

    def work(n):
        never = threading.Event()
        gates.wait("go")  # @wait
        return n

    if __name__ == "__main__":
        with Pool(1) as pool:
            print(list(pool.map(work, [1])))
"""
PROCESSES = STUCK.format(pool="multiprocessing import Pool")
THREADS = STUCK.format(pool="concurrent.futures import ThreadPoolExecutor")


def test_an_evaluation_in_the_driver_causes_no_stop_in_workers_that_have_run_nothing_yet(
    debugger, launch
):
    job = launch(DRIVER)
    debugger.break_at(job, "map", "work")

    assert debugger.start().stop()["pool.map(work, [10, 20])"] == "[20, 40]"


def test_a_step_in_the_driver_lets_its_workers_run(debugger, launch):
    job = launch(DRIVER)
    debugger.break_at(job, "map")

    stop = debugger.start().stop().step()

    assert (stop.line, stop["doubled"]) == (job.line("print"), "[0, 2, 4]")


def test_a_stop_in_a_worker_cancels_the_drivers_step(debugger, launch):
    job = launch(DRIVER)
    debugger.break_at(job, "map", ("work", {"condition": "n == 1"}))

    stop = debugger.start().stop().step()

    assert stop.line == job.line("work")
    assert stop.resume().finish() == 0


def test_an_evaluation_in_the_driver_lets_its_workers_run_and_causes_no_stop(debugger, launch):
    job = launch(DRIVER)
    debugger.break_at(job, "print", ("work", {"condition": "n > 5"}))
    stop = debugger.start().stop()

    assert stop["pool.map(work, [10, 20])"] == "[20, 40]"
    assert stop["work(30)"] == "60"
    assert stop.resume().finish() == 0


@pytest.mark.parametrize("motion", ["step", "evaluation"])
def test_a_sibling_with_a_lock_finishes_its_row_and_begins_no_other(
    debugger, launch, gates, motion
):
    job = launch(LOCKED)
    debugger.break_at(job, "wants")
    stop = debugger.start().stop()
    gates.open("go")

    if motion == "step":
        assert stop.step().line == job.line("has")
    else:
        assert stop["lock.acquire(), lock.release()"] == "(True, None)"

    assert not gates.is_open("ended_2")
    debugger.break_at(job)
    assert stop.resume().finish() == 0


def test_a_blocked_step_is_reported_and_pause_cancels_it(debugger, launch, gates):
    job = launch(PROCESSES)
    debugger.break_at(job, "wait")
    thread = debugger.start().stop().thread

    debugger.request("next", threadId=thread)
    debugger.wait_for_output("still running", "console")
    debugger.request("pause", threadId=thread)
    stop = debugger.stop()

    assert (stop.reason, stop.line) == ("pause", job.line("wait"))
    gates.open("go")
    assert stop.resume().finish() == 0


@pytest.mark.parametrize(
    ("source", "expression"),
    [(PROCESSES, "never.wait()"), (THREADS, "while True: pass")],
    ids=["process", "thread"],
)
def test_a_blocked_evaluation_is_reported_and_can_be_cancelled(
    debugger, launch, gates, source, expression
):
    job = launch(source)
    debugger.break_at(job, "wait")
    stop = debugger.start().stop()

    request = debugger.send("evaluate", expression=expression, context="repl")
    debugger.wait_for_output("still running", "console")
    debugger.request("cancel", requestId=request)
    with pytest.raises(Refused, match="cancelled"):
        debugger.response(request)

    assert stop["n"] == "1"
    gates.open("go")
    assert stop.resume().finish() == 0
    assert debugger.output() == "[1]\n"


def test_a_wait_that_cannot_be_interrupted_is_explained(debugger, launch, gates):
    debugger.break_at(launch(THREADS), "wait")
    stop = debugger.start().stop()

    request = debugger.send("evaluate", expression="never.wait()", context="repl")
    debugger.wait_for_output("still running", "console")
    debugger.request("cancel", requestId=request)
    debugger.wait_for_output("cannot be interrupted", "console")

    stop.evaluate("never.set()")
    gates.open("go")
    assert stop.resume().finish() == 0
