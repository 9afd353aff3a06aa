"""`--on-error`, and `flowdap replay` the morning after."""

import re
import shlex
import sys

import pytest

from flowdap.replay.folder import Recording
from tests.support.requirements import require
from tests.terminal.transcripts import answer, run_pytest

FIX = "int(text)", "int(text.split()[0])"

HANDLES_ERRORS = """
    from concurrent.futures import ProcessPoolExecutor

    def parse(text):
        return int(text)

    if __name__ == "__main__":
        rows = ["1", *(f"{n} " + "etavirp".upper()[::-1] * 100 for n in range(20))]
        with ProcessPoolExecutor(2) as pool:
            print(sum(pool.submit(parse, row).exception() is not None for row in rows))
"""


def said(result):
    """flowdap's notes, without the job's own traceback. Another worker may be in mid-line."""
    return "\n".join(re.findall(r"flowdap: .*(?:\n  \d.*)*", result.stderr))


@pytest.mark.parametrize("engine", ["workflow-spawn", "pool-fork", "spark"])
def test_skip_then_replay_and_test_before_and_after_a_fix(
    run, replay, dirty_job, tmp_path, monkeypatch, engine
):
    if engine == "spark":
        require("pyspark")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    job = dirty_job(engine)
    result = run("--on-error", "skip", "job.py")
    assert (result.stdout, result.returncode) == ("[0, 2, 3, 5]\n", 0)
    assert (
        f"2 rows skipped:\n  2 ValueError in parse at job.py:{job.line('parse')}" in result.stderr
    )
    assert "PRIVATE" not in result.stderr
    (folder,) = shlex.split(re.search("run them again: flowdap replay (.*)", result.stderr)[1])

    assert "text = '4 PRIVATE'" in replay(folder, "--show").stdout
    assert "Wrote 2 tests" in replay(folder, "--as-test", "test_rows.py").stderr
    assert "2 failed" in run_pytest(tmp_path / "test_rows.py")
    before = replay(folder)
    assert (before.stderr, before.returncode) == ("", 1)
    assert "PRIVATE" not in before.stdout

    job.edit(*FIX)
    assert "2 passed" in run_pytest(tmp_path / "test_rows.py")
    after = replay(
        folder, "-b", f"job.py:{job.line('return')} if n == 4", commands=["p value", "c"]
    )
    assert (answer(after, "p value"), after.returncode) == ("4", 0)


@pytest.mark.parametrize("options", [[], ["-c", "p 1"]])
def test_with_nobody_there_a_row_is_recorded_and_fails(run, dirty_job, temporary_folder, options):
    job = dirty_job()
    result = run(*options, "job.py")
    assert (result.stdout, result.returncode) == ("", 1)
    assert f"Failed: ValueError in parse at job.py:{job.line('parse')}, on worker" in said(result)
    assert "PRIVATE" not in said(result)
    (folder,) = temporary_folder.iterdir()
    assert f"flowdap replay {folder} --show" in said(result)
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")])


@pytest.mark.parametrize("limit", ["100", "0.01"])
def test_a_job_that_handles_its_errors_is_undisturbed(run, script, limit):
    script(HANDLES_ERRORS)
    result = run("--max-record-megabytes", limit, "job.py")
    assert (result.stdout, result.returncode) == ("20\n", 0)
    assert ("could not be recorded" in result.stderr) == (limit == "0.01")
    assert "PRIVATE" not in result.stderr


@pytest.mark.parametrize("limit", [["--max-skips", "1"], ["--max-record-megabytes", "0.0001"]])
def test_skip_fails_past_a_limit(run, dirty_job, limit):
    dirty_job()
    result = run("--on-error", "skip", *limit, "job.py")
    assert (result.stdout, result.returncode) == ("", 1)
    assert f"({limit[0]})" in said(result)


def test_conditions_and_letting_go_quote_no_row(run, script):
    script(HANDLES_ERRORS)
    result = run("-b", "job.py:4 if int(text) < 0", "-b", "parse if '19' in text", "job.py")
    assert "The condition at job.py:4 raised ValueError." in result.stderr
    assert "stopped: breakpoint 2" in result.stderr
    assert "PRIVATE" not in result.stderr


def test_letting_go_at_a_failure_quotes_no_row(run, script):
    script(HANDLES_ERRORS)
    result = run("--stop-on-entry", "--catch", "uncaught off", "job.py", commands=["c"])
    assert "stopped: exception ValueError" in result.stderr
    assert "20 rows failed" in result.stderr
    assert "PRIVATE" not in result.stderr


def test_a_call_is_recorded_once_however_often_it_is_tried(run, dirty_job, tmp_path):
    dirty_job()
    result = run("--record", "rows", "job.py", commands=["%retry", "%skip", "%skip"])
    assert result.stdout == "[0, 2, 3, 5]\n"
    failures = Recording.open(tmp_path / "rows").failures
    assert [each["action"] for each in failures] == ["skipped", "skipped"]


def test_a_folder_is_spent_only_by_a_job_that_starts(run, replay, script):
    script("print('ran')")
    assert run("--record", "rows", "-b", "job.py:99", "job.py").returncode == 2
    assert run("--record", "rows", "job.py").returncode == 0
    again = run("--record", "rows", "job.py")
    assert (again.stdout, again.returncode) == ("", 2)
    assert "earlier recording" in again.stderr
    nothing = replay("rows")
    assert (nothing.stderr, nothing.returncode) == ("", 0)


@pytest.mark.parametrize(
    ("args", "cause"), [(["gone"], "no recording"), (["x", "--show", "-c", "c"], "Choose one")]
)
def test_a_replay_that_cannot_start(replay, args, cause):
    result = replay(*args)
    assert cause in result.stderr
    assert result.returncode == 2


def test_recording_runs_none_of_the_operators_hooks(run, script):
    script("""
        from concurrent.futures import ThreadPoolExecutor

        class Op:
            def __getstate__(self):
                print("hook")
                self.scale = None

            __repr__ = __getstate__

            def __call__(self, text):
                return int(text) * self.scale

        op = Op()
        op.scale = 2
        with ThreadPoolExecutor(1) as pool:
            pool.submit(op, "x").exception()
            print(pool.submit(op, "2").result())
    """)
    result = run("job.py")
    assert (result.stdout, result.returncode) == ("4\n", 0)
    assert "1 row failed" in result.stderr


@pytest.mark.parametrize(("mode", "recorded"), [("fail", 1000), ("skip", 1010)])
def test_a_common_failure_is_counted_past_a_point_unless_skipped(
    run, script, tmp_path, mode, recorded
):
    script("""
        from concurrent.futures import ThreadPoolExecutor

        TABLE = bytes(1 << 17)

        def parse(text):
            return TABLE[int(text)]

        with ThreadPoolExecutor(1) as pool:
            for row in ["x"] * 1010 + [None]:
                pool.submit(parse, row).exception()
    """)
    result = run("--on-error", mode, "--max-skips", "2000", "--record", "rows", "job.py")
    assert "1,010 ValueError" in result.stderr
    assert ("not recorded: 10 failing rows" in result.stderr) == (mode == "fail")
    failures = Recording.open(tmp_path / "rows").failures
    assert [each["error"] for each in failures] == ["ValueError"] * recorded + ["TypeError"]
    assert all({"input", "operator"} <= each["blobs"].keys() for each in failures)


def test_a_failure_is_in_the_log_before_the_job_hears_of_it(run, script):
    script("""
        import os
        from concurrent.futures import ThreadPoolExecutor

        def parse(n):
            raise type(f"Error{n}", (Exception,), {})

        with ThreadPoolExecutor(1) as pool:
            for n in range(50):
                pool.submit(parse, n).exception()
                os.write(2, f"Handled: Error{n}\\n".encode())
    """)
    result = run("--on-error", "fail", "job.py")
    assert re.findall(r"(Failed|Handled): Error(\d+)", result.stderr) == [
        (what, str(n)) for n in range(50) for what in ("Failed", "Handled")
    ]


def test_a_row_may_fail_while_the_job_is_being_ended(run, script):
    script("""
        import psutil, queue, signal
        from concurrent.futures import ThreadPoolExecutor

        def invert(row):
            return 1 / row

        signals = queue.SimpleQueue()
        signal.signal(signal.SIGTERM, lambda number, _: signals.put(number))
        with ThreadPoolExecutor(1) as pool:
            print(type(pool.submit(invert, 0).exception()).__name__)
            launcher = psutil.Process().parent()
            launcher.parent().terminate()
            signals.get()
            print(type(pool.submit(invert, "").exception()).__name__)
    """)
    result = run("--on-error", "fail", "job.py")
    assert result.stdout.split() == ["ZeroDivisionError", "TypeError"]


@pytest.mark.parametrize("error", ["SystemExit", "MemoryError"])
def test_skip_does_not_swallow_what_is_fatal(run, script, tmp_path, error):
    script(f"""
        from concurrent.futures import ThreadPoolExecutor

        def write(row):
            raise {error}("disk full")

        with ThreadPoolExecutor(1) as pool:
            print(list(pool.map(write, [1])))
    """)
    result = run("--on-error", "skip", "--record", "rows", "job.py")
    assert (result.stdout, result.returncode) == ("", 1)
    assert "cannot be skipped" in said(result)
    (failure,) = Recording.open(tmp_path / "rows").failures
    assert (failure["error"], failure["action"]) == (error, "failed")
