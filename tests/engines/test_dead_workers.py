"""Each way to die or hang, each shape of task, and what is no death."""

import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import LIBRARY, eventually

HEAD = """
import ctypes, gates, multiprocessing, os, resource, signal, time
from concurrent.futures import ProcessPoolExecutor
from flowdap import Workflow

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
multiprocessing.set_start_method("fork")
ROWS = [f"row-{n}" for n in range(3000)]

def work(*args, **kwargs):
    if "row-" + "2500" in str((args, kwargs)):
        DEATH  # @death
    return []
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
FLOW = "Workflow().source(ROWS).map(work).collect()"
ENV = {"PYTHONPATH": LIBRARY}


@pytest.fixture
def job(script):
    return lambda main, death=KILL: script(HEAD.replace("DEATH", death) + textwrap.dedent(main))


def flowdap(*args, **env):
    return subprocess.run(
        [sys.executable, "-m", "flowdap_adapter", *map(str, args)],
        env=os.environ | ENV | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


@pytest.mark.parametrize(
    ("main", "position", "row"),
    [
        (FLOW, "2,501", "'row-2500'"),
        (
            "Workflow().source(ROWS).map_batches(work, 3).collect()",
            "834",
            "['row-2499', 'row-2500', 'row-2501']",
        ),
        (
            "Workflow().source(ROWS[:2501]).map_batches(work, 3).collect()",
            "834",
            "['row-2499', 'row-2500']",
        ),
        ("Workflow().source(ROWS).reduce_by(len, work, 0).collect()", "2,501", "'row-2500'"),
        (
            "multiprocessing.Pool(1).starmap(work, zip(ROWS, range(3000)))",
            "2,501",
            "('row-2500', 2500)",
        ),
        ("list(multiprocessing.Pool(1).imap(work, ROWS[2498:]))", "3", "'row-2500'"),
        ("list(ProcessPoolExecutor(1).map(work, ROWS, chunksize=7))", "2,501", "'row-2500'"),
        (
            "ProcessPoolExecutor(1).submit(work, 1, x=ROWS[2500]).result()",
            "1",
            "(1, {'x': 'row-2500'})",
        ),
    ],
)
def test_a_killed_workers_row_is_found(debugger, job, main, position, row):
    debugger.launch(job(main), env=ENV)
    debugger.request("setExceptionBreakpoints", filters=[])
    debugger.start().wait_for_output("Died: ", "console")
    report = debugger.output("console")
    assert f"in work, at its row {position}, a " in report
    assert f"row = {row}\n" in report
    assert "perhaps for memory" in report
    assert ("waits for this result for ever" in report) == (".Pool(" in main)


@pytest.mark.parametrize("death", [KILL, "time.sleep(1000)"], ids=["dead", "hung"])
def test_a_secret_of_the_environment_is_hidden_in_the_row(debugger, job, death):
    script = job("Workflow().source(['row-2500 hunter2']).map(work).collect()", death)
    debugger.launch(script, env=ENV | {"API_TOKEN": "hunter2", "FLOWDAP_HANG_SECONDS": "0.3"})
    debugger.request("setExceptionBreakpoints", filters=[])
    debugger.start().wait_for_output("row = ", "console")
    assert "row = 'row-2500 <hidden>'" in debugger.output("console")


def test_unattended_the_row_is_recorded_and_not_logged(job, tmp_path):
    script = job(FLOW, "os._exit(7)")
    done = flowdap("run", "--record", tmp_path / "run", script.path)
    assert done.returncode == 1
    assert "at its row 2,501, a str: os._exit(7)." in re.sub(r"\[\d+\]", "", done.stderr)
    assert f"line {script.line('death')}, in work" in done.stderr
    assert "row-2500" not in done.stderr
    lines = (tmp_path / "run" / "journal.jsonl").read_text().splitlines()
    (entry,) = (each for each in map(json.loads, lines) if each["kind"] == "failure")
    assert (entry["action"], entry["position"]) == ("died", 2501)
    assert b"row-2500" in (tmp_path / "run" / "blobs" / entry["blobs"]["input"]).read_bytes()
    script.edit("os._exit(7)", "pass")
    assert flowdap("replay", tmp_path / "run").returncode == 0


def test_a_batch_too_large_to_keep_still_gives_the_position(job, tmp_path):
    script = job("ProcessPoolExecutor(1).submit(work, ROWS[2500], 'x' * 9_000_000).result()")
    report = flowdap("run", "--record", tmp_path / "run", script.path).stderr
    assert "at its row 1: killed." in report
    assert "no longer has the row" in report


def test_workers_that_the_engine_ends_are_no_deaths(job, tmp_path):
    script = job("""
        def stuck(row):
            gates.open(f"stuck-{row}")
            gates.wait("never")

        def fail(row):
            gates.wait("stuck-2")
            raise ValueError

        with multiprocessing.Pool(2) as pool:
            pool.apply_async(stuck, (1,))
            gates.wait("stuck-1")
        rows = (flow := Workflow()).source([2])
        rows.sink(stuck)
        rows.sink(fail)
        flow.run()
    """)
    report = flowdap("run", "--record", tmp_path / "run", script.path).stderr
    assert "ValueError" in report
    assert "Died" not in report


def test_a_jobs_own_faulthandler_is_left_alone(job, tmp_path):
    script = job(FLOW, "ctypes.string_at(0)")
    done = flowdap("run", "--record", tmp_path / "run", script.path, PYTHONFAULTHANDLER="1")
    assert "Fatal Python error: Segmentation fault" in done.stderr
    assert "at its row 2,501" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a signal aimed at one thread")
def test_a_hang_that_keeps_the_gil_is_reported_and_not_disturbed(debugger, job, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    # `poll` is cut short by any signal that its thread handles.
    wait = f"(ctypes.c_int * 2)(os.open({str(fifo)!r}, os.O_RDWR), 1), 1, -1"
    script = job(FLOW, f"print(ctypes.PyDLL(None).poll({wait}))")
    debugger.launch(script, env=ENV | {"FLOWDAP_HANG_SECONDS": "0.3"}).start()
    debugger.wait_for_output("keeping the GIL", "console")
    assert f"line {script.line('death')}, in work" in debugger.output("console")
    assert "row = 'row-2500'" in debugger.output("console")
    fifo.write_text("go")
    assert debugger.finish() == 0
    assert debugger.output() == "1\n"


def test_time_at_a_stop_is_no_hang(debugger, job):
    script = job(FLOW, "pass")
    debugger.launch(script, env=ENV | {"FLOWDAP_HANG_SECONDS": "0.5"}).break_at(script, "death")
    stop = debugger.start().stop()
    stop.evaluate("time.sleep(1)")
    assert stop.resume().finish() == 0
    assert "Still running" not in debugger.output("console")


def test_a_bad_limit_is_reported(job):
    done = flowdap("run", job(FLOW, "pass").path, FLOWDAP_HANG_SECONDS="soon")
    assert done.returncode == 0
    assert "FLOWDAP_HANG_SECONDS must be a number" in done.stderr


def test_workers_that_have_gone_leave_no_descriptor_open(debugger, script):
    job = script("""
        import multiprocessing

        def same(n):
            return n

        if __name__ == "__main__":
            with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
                pool.map(same, range(30), chunksize=1)
            print("done")  # @done
    """)
    debugger.launch(job).break_at(job, "done")
    debugger.start().stop()

    def holds_no_box():
        with suppress(FileNotFoundError):  # one was closed meanwhile
            descriptors = Path(f"/proc/{debugger.process.pid}/fd").iterdir()
            return not any(".box" in os.readlink(each) for each in descriptors)

    eventually(holds_no_box)
