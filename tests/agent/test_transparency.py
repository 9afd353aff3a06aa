"""The job cannot tell that it is being debugged."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

FAILING = """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    from flowdap import Workflow

    def work(n):
        return 1 / n  # @divide

    if __name__ == "__main__":
        {}
"""


@pytest.mark.parametrize(
    "statement",
    [
        "work(0)",
        "import missing_module",
        "import broken",
        "multiprocessing.Pool(1).map(work, [0])",
        "multiprocessing.Pool(1).map(work, 5)",
        "multiprocessing.Pool(1).map(lambda n: n, [0])",
        "raise ProcessPoolExecutor(1).submit(work, 0).exception()",
        "raise ThreadPoolExecutor(1).submit(work, 0).exception()",
        "raise ThreadPoolExecutor(1).submit(work, 0, 0).exception()",
        "Workflow().source([0]).map(work).collect()",
    ],
)
def test_tracebacks_are_unchanged(debugger, script, statement):
    script("def broken(:", "broken.py")
    job = script(FAILING.format(statement))
    undebugged = job.run_undebugged()
    debugger.launch(job).break_at(job, "divide", condition="n == 5")

    reasons = [stop.reason for stop in debugger.start().each_stop()]

    assert reasons in ([], ["exception"])
    assert debugger.exit_code == undebugged.returncode == 1
    debugged = debugger.output("stderr")
    assert comparable(debugged) == comparable(undebugged.stderr)


def comparable(text):
    """Without addresses, pids, and pickle's notes on the way to a value, which pass the wrapper."""
    return re.sub(r"0x[0-9a-f]+|pid \d+|when serializing .*\n", "", text)


def test_the_users_own_sitecustomize_runs(debugger, script):
    site = script("MARK = 'mine'", "site/sitecustomize.py")
    job = script("import sitecustomize\nprint(sitecustomize.MARK)  # @print")
    debugger.launch(job, env={"PYTHONPATH": str(site.path.parent)}).break_at(job, "print")

    debugger.start().stop().resume().finish()

    assert debugger.output() == "mine\n"


@pytest.mark.parametrize("folder", [".", "on_the_path"])
def test_the_users_modules_win_over_the_standard_librarys(debugger, script, tmp_path, folder):
    names = ["queue", "socket", "ast", "struct", "ctypes", "dis", "tokenize"]
    for name in names:
        script("MARK = 'mine'", f"{folder}/{name}.py")
    job = script(f"""
        import {", ".join(names)}

        def work(n):
            return n  # @return

        print(*{{each.MARK for each in [{", ".join(names)}]}}, work(1))
    """)
    debugger.launch(job, env={"PYTHONPATH": str(tmp_path / "on_the_path")})
    debugger.break_at(job, "return", condition="n == 1")
    stop = debugger.start().stop()

    stop.evaluate("n = 2")
    assert stop.values("Locals") == {"n": "2"}
    stop.resume().finish()
    assert (debugger.output(), debugger.output("stderr")) == ("mine 2\n", "")


@pytest.mark.parametrize(
    ("names", "worker"),
    [
        ("queue", "import queue"),
        ("ipaddress fnmatch", "import pathlib"),
        ("token", "import inspect, dataclasses; assert dataclasses.inspect is inspect"),
        ("late/ipaddress late/fnmatch", "import sys; sys.path.insert(0, 'late'); import pathlib"),
    ],
)
def test_they_win_in_a_worker_that_starts_with_a_library(debugger, script, names, worker):
    """There one may load in the middle of a standard import."""
    for name in names.split():
        standard = Path(os.__file__).with_name(f"{Path(name).name}.py").read_text()
        script("", f"{name}.py").path.write_text(f"{standard}\nMARK = 'mine'\n")
    worker += "".join(f"; import {Path(e).name} as m; assert m.MARK" for e in names.split())
    job = script(f"""
        import subprocess, sys
        print(subprocess.run([sys.executable, "-c", {worker!r}]).returncode)
    """)

    assert debugger.launch(job).start().finish() == 0
    assert (debugger.output(), debugger.output("stderr")) == ("0\n", "")


def test_recording_runs_none_of_them_and_still_sees_columns(debugger, script, tmp_path):
    for name in "dis", "pkgutil", "ipaddress", "resource":
        script("print('ran')", f"{name}.py")
    job = script("""
        from flowdap import udfs

        def work(row):
            return row | {"price": 1}

        udfs.gated(work, udfs.declare(work))({"id": 1})
    """)
    assert debugger.launch(job, record="run").start().finish() == 0
    assert debugger.output() == ""
    assert '"price"' in (tmp_path / "run" / "profile.jsonl").read_text()


def test_timing_takes_no_name_from_a_path_that_is_added_later(debugger, script):
    script("print('mine')", "lib/ipaddress.py")
    job = script("import sys; sys.path.insert(0, 'lib'); import ipaddress")
    assert debugger.launch(job, timing="all").start().finish() == 0
    assert debugger.output() == "mine\n"


def test_probes_do_not_leak_through_cloudpickle(debugger, script, tmp_path):
    job = script("""
        import cloudpickle, pathlib
        SECRET = 5

        def work(n):
            return (lambda: n + 1)()  # @return

        pathlib.Path(__file__).with_name("pickle").write_bytes(cloudpickle.dumps(work))
    """)
    job.run_undebugged()
    undebugged = pickle.loads((tmp_path / "pickle").read_bytes())
    debugger.launch(job).break_at(job, "return", condition="n == SECRET")
    debugger.start().finish()

    pickled = (tmp_path / "pickle").read_bytes()
    assert b"flowdap" not in pickled
    assert b"SECRET" not in pickled
    assert pickle.loads(pickled).__code__ == undebugged.__code__


def test_a_thread_pool_takes_arguments_that_cannot_be_pickled(debugger, launch):
    job = launch("""
        import threading
        from concurrent.futures import ThreadPoolExecutor

        def work(lock, items):
            return lock.locked(), next(items)  # @return

        print(ThreadPoolExecutor().submit(work, threading.Lock(), (n for n in [7])).result())
    """)
    debugger.break_at(job, "return")
    stop = debugger.start().stop()

    assert stop["row._fields"] == "('lock', 'items')"
    assert "row" in stop.values("Row")
    stop.resume().finish()
    assert (debugger.output(), debugger.output("stderr")) == ("(False, 7)\n", "")


@pytest.mark.parametrize("run", ["first", "cached"])
def test_a_test_under_pytest(debugger, script, tmp_path, run):
    tests = script(
        """
        from concurrent.futures import ThreadPoolExecutor

        def work(n):
            return n * 2  # @work

        def test_work():
            result = ThreadPoolExecutor().submit(work, 2).result()
            assert result == 4  # @assert
        """,
        "test_job.py",
    )
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    if run == "cached":
        command = [sys.executable, "-m", "pytest"]
        subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, check=True)
    debugger.launch(module="pytest", cwd=str(tmp_path), env=env).break_at(tests, "work", "assert")

    assert [stop.names for stop in debugger.start().each_stop()] == [["work"], ["test_work"]]
    assert debugger.exit_code == 0
