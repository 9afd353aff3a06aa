"""Stops in the middle of a chunk, whose rows share one frame of the gate."""

import re

import pytest

JOB = """
import multiprocessing
from flowdap import Workflow

def work(item):
    item["n"] += 100  # @first
    share = 1 // (item["n"] not in {bad})  # @share
    return item["n"]  # @return

if __name__ == "__main__":
    rows = [{{"n": n}} for n in range(400)]
    results = {run}
    print([(n, each) for n, each in enumerate(results) if each != n + 100][:1], len(results))
"""
RUNS = {
    "pool": "multiprocessing.Pool(1).map(work, rows, chunksize=400)",
    "workflow": "Workflow().source(rows).map(work).collect()",
}


@pytest.fixture(params=RUNS)
def engine(request):
    return request.param


def test_steps_go_from_row_to_row_and_a_retry_has_the_row_as_it_came(debugger, launch, engine):
    job = launch(JOB.format(run=RUNS[engine], bad=()))
    debugger.break_at(job, "return", condition="share and item['n'] == 400")
    stop = debugger.start().stop().step()
    assert (stop.line, stop["item"]) == (job.line("first"), "{'n': 301}")
    debugger.break_at(job, "return", hitCondition="9")
    stop = stop.resume().stop()
    assert stop["item"] == "{'n': 409}"
    debugger.request("restartFrame", frameId=stop.frames[0]["id"])
    stop = debugger.stop()
    assert (stop.line, stop["item"]) == (job.line("first"), "{'n': 309}")
    assert stop.step("stepOut")["item"] == "{'n': 310}"
    assert (stop.resume().finish(), debugger.output()) == (0, "[] 400\n")


def test_each_failure_is_mended_in_its_own_way(debugger, launch, engine):
    job = launch(JOB.format(run=RUNS[engine], bad=(400, 403, 406)))
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    assert debugger.start().stop()["item"] == "{'n': 400}"
    debugger.command("%return 400")
    assert debugger.stop()["item"] == "{'n': 403}"
    debugger.command("%skip")
    assert debugger.stop()["item"] == "{'n': 406}"
    job.edit("1 //", "1 +")
    debugger.command("%retry")
    debugger.finish()
    assert debugger.output() == (
        "[(303, None)] 400\n" if engine == "pool" else "[(303, 404)] 399\n"
    )


def test_a_pause_and_a_death_name_the_row_in_flight(debugger, launch, engine):
    job = launch(JOB.format(run=RUNS[engine], bad=(400,)))
    job.edit(
        "    return item",
        "    if item['n'] == 405:\n"
        "        print('stuck', flush=True)\n"
        "        while share: pass\n"
        "    if item['n'] == 409: __import__('os')._exit(3)\n"
        "    return item",
    )
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    debugger.start().stop()
    debugger.command("%return 400")
    debugger.wait_for_output("stuck")
    debugger.request("pause", threadId=next(iter(debugger.threads())))
    stop = debugger.stop()
    stop = stop.on_thread(next(n for n, name in debugger.threads().items() if "work" in name))
    assert stop["item"] == "{'n': 405}"
    stop.evaluate("share = 0")
    stop.resume().wait_until(lambda: "row = {'n': 309}" in debugger.transcript())
    assert "its row 310" in debugger.transcript()


def test_a_row_that_hangs_in_a_skimmed_batch_is_told_from_those_before_it(debugger, script):
    job = script("""
        import threading
        from flowdap import udfs

        def work(n):
            if n == 56:
                threading.Event().wait()

        udf = udfs.declare(work, arguments=("n",), sweeps=True, skims=True)
        udfs.sweep(udfs.gated(work, udf), [].append, list(range(100)))
    """)
    debugger.launch(job, env={"FLOWDAP_HANG_SECONDS": "0.3"}).start()
    debugger.wait_for_output("in work, at its row 57,", "console")


def test_a_death_in_a_skimmed_batch_names_the_rows_that_it_may_have_been(debugger, script):
    job = script("""
        import multiprocessing, os
        from flowdap import udfs

        def work(n):
            if n == 56:
                os._exit(3)

        def serve():
            udf = udfs.declare(work, arguments=("n",), sweeps=True, skims=True)
            udfs.sweep(udfs.gated(work, udf), [].append, list(range(100)))

        multiprocessing.get_context("fork").Process(target=serve).start()
    """)
    debugger.launch(job).start().wait_for_output("Died", "console")
    first, last = re.search(r"one of its rows (\d+) to (\d+)", debugger.output("console")).groups()
    assert int(first) <= 57 < int(last) == 100
