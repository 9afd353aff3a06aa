"""Processes that fork, die, or lose their coordinator."""

import os
import signal

import psutil
import pytest

from tests.support.gates import eventually, is_alive

FORKING = """
    import multiprocessing

    def work(n):
        return n * 2  # @work

    def main():
        with multiprocessing.get_context("fork").Pool(2) as pool:  # @fork
            print(pool.map(work, [1]))

    main()
"""


def test_the_driver_stops_then_forks_and_the_child_stops(debugger, launch):
    job = launch(FORKING)
    debugger.break_at(job, ("fork", {"hitCondition": "1"}), "work")

    stop = debugger.start().stop().resume().stop()

    assert stop.names == ["work"], "the driver's frames are no part of the worker's stack"
    assert stop.resume().finish() == 0
    assert (debugger.output(), debugger.output("stderr")) == ("[2]\n", "")


def test_stepping_over_a_fork_leaves_the_child_alone(debugger, launch):
    job = launch("""
        import os
        child = os.fork()  # @fork
        if child:  # @after
            os.waitpid(child, 0)
        print("parent" if child else "child")
    """)
    debugger.break_at(job, "fork")

    stop = debugger.start().stop().step()

    assert (stop.line, stop["child > 0"]) == (job.line("after"), "True")
    assert stop.resume().finish() == 0
    assert (debugger.output(), debugger.output("stderr")) == ("child\nparent\n", "")


@pytest.mark.parametrize("ending", ["terminate", "disconnect"])
def test_no_worker_outlives_the_session(debugger, launch, ending):
    debugger.break_at(launch(FORKING), "work")
    debugger.start().stop()
    processes = psutil.Process(debugger.process.pid).children(recursive=True)

    debugger.request(ending)

    eventually(lambda: not any(map(is_alive, processes)))


def test_a_worker_that_is_killed_at_a_stop_frees_the_job(debugger, launch):
    job = launch("""
        from concurrent.futures import ProcessPoolExecutor

        def work(n):
            return n  # @work

        if __name__ == "__main__":
            with ProcessPoolExecutor(2) as pool:
                print(type(pool.submit(work, 1).exception()).__name__)
    """)
    debugger.break_at(job, "work")
    stop = debugger.start().stop()

    os.kill(int(stop["__import__('os').getpid()"]), signal.SIGKILL)

    debugger.event("continued")
    assert debugger.finish() == 0
    assert "went away" in debugger.output("console")
    assert debugger.output() == "BrokenProcessPool\n"


def test_a_job_that_loses_its_coordinator_finishes(debugger, launch, tmp_path):
    # Its standard output goes with the adapter.
    job = launch(FORKING.replace("[1]))", 'range(4)), file=open("result", "w"), flush=True)'))
    debugger.break_at(job, "work")
    stop = debugger.start().stop().step()
    driver = psutil.Process(debugger.events("process")[0]["systemProcessId"])
    run_folder = stop["__import__('os').environ['FLOWDAP_RUN']"].strip("'")

    debugger.process.kill()
    eventually(lambda: not driver.is_running() and not os.path.exists(run_folder))
    assert (tmp_path / "result").read_text() == "[0, 2, 4, 6]\n"


def test_a_thread_that_is_about_to_stop_loses_its_coordinator(debugger, launch, gates):
    launch("""
        import gates, time
        from concurrent.futures import ThreadPoolExecutor
        from flowdap import udfs

        class Slow(Exception):
            def __str__(self):
                gates.open("about to stop")
                while udfs.debugger.is_connected:
                    time.sleep(0.005)
                return "slow"

        def work():
            raise Slow

        ThreadPoolExecutor(1).submit(work).exception()
        gates.open("done")
    """)
    debugger.start()
    gates.wait("about to stop")
    debugger.process.kill()
    gates.wait("done")
