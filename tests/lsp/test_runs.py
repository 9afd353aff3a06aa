"""What real runs leave, and what the server shows of it."""

import os
import re
import stat
import subprocess
from pathlib import Path

import pytest

from flowdap_adapter.summaries import store
from flowdap_adapter.summaries.format import Summary
from tests.lsp.editor import FLOWDAP
from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import eventually

ERROR, WARNING, INFORMATION = 1, 2, 3

JOB = """
    from concurrent.futures import ThreadPoolExecutor
    def parse(text):
        text = text.strip()
        return int(text)
    with ThreadPoolExecutor(1) as pool:
        rows = list(pool.map(parse, ["1", "hunter2", "3", "hunter4"]))
        list(pool.map(lambda row: row, rows))
"""


def run(path, *options, **environment):
    return subprocess.run(
        [*FLOWDAP, "run", *options, path],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


def test_failures_follow_edits_and_vanish_after_a_clean_run(server, view):
    job = view(JOB, "my jöb.py")
    assert job.diagnostics() == []
    refreshes = len(server.received("workspace/codeLens/refresh"))
    run(job.path, "--on-error", "skip")
    server.wait(lambda: job.published() and "2 times in the last" in job.published()[0]["message"])
    server.wait(lambda: len(server.received("workspace/codeLens/refresh")) > refreshes)
    message = "ValueError in parse: 2 times in the last run."
    assert job.diagnostics() == [(4, ERROR, message)]

    job.replace("def parse", "if (\n\ndef parse")
    assert job.diagnostics() == [(6, ERROR, message)]
    job.replace("if (", "")
    assert job.titles() == [
        (4, "Debug this UDF"),
        (4, "4 rows, 2 failures (last run)"),
        (9, "Debug this UDF"),
        (9, "4 rows (last run)"),
    ]
    assert job.udfs() == {"parse": 4, "lambda_9": 9}

    job.replace("return int(text)", "limit = 5\n    return int(text[-1])")
    assert job.diagnostics() == [(7, INFORMATION, f"{message} The line has changed since.")]
    job.save()
    assert run(job.path).returncode == 0
    assert job.diagnostics() == []
    assert job.titles()[1] == (4, "4 rows (last run)")


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_live_run_shows_its_failure_once(server, view, debugger, tmp_path, is_recorded):
    job = view(JOB)
    record = {"record": str(tmp_path / "run")} if is_recorded else {}
    debugger.launch(program=str(job.path), **record).start().stop()
    server.wait(job.published)
    assert job.diagnostics() == [(4, ERROR, "ValueError in parse: 1 time in the live run.")]
    assert job.titles()[1][1].endswith(", 1 failure (live run)")


def test_a_module_shows_the_contract_breaks_and_deaths_of_the_script_that_used_it(view, script):
    steps = view(
        """
        import os
        def half(number):
            return number / 2
        def crash(number):
            os.abort()
        """,
        "steps.py",
    )
    job = script("""
        import resource
        from concurrent.futures import ProcessPoolExecutor
        from flowdap import contracts, udfs
        import steps
        class Whole(contracts.Contract):
            def check(self, value, args, kwargs):
                return contracts.Broken("WrongType", "int", "float", "It is \\x1b[1mlost.")
        if __name__ == "__main__":
            half = udfs.gated(steps.half, udfs.declare(steps.half, contract=Whole()))
            half(1), half(3)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ProcessPoolExecutor(1).submit(steps.crash, 1).exception()
    """)
    run(job.path)
    breach = r"half should return int, but returned float. It is \x1b[1mlost."
    assert steps.diagnostics() == [
        (3, WARNING, f"{breach} 2 results in the last run."),
        (5, ERROR, "A worker died in crash: 1 time in the last run."),
    ]
    assert steps.titles()[1] == (2, "2 rows, 2 contract breaks (last run)")
    assert steps.lenses()[0]["command"]["arguments"] == [{"program": str(job.path), "udf": "half"}]


def test_a_summary_is_private_and_holds_no_data(script, tmp_path):
    run(script(JOB).path, FLOWDAP_STATE_DIR=str(tmp_path / "state"))
    (summary,) = (tmp_path / "state" / "runs").iterdir()
    assert [stat.S_IMODE(e.stat().st_mode) for e in (summary.parent, summary)] == [0o700, 0o600]
    text = summary.read_text()
    assert "ValueError" in text
    assert "hunter" not in text
    assert "invalid literal" not in text


def test_a_folder_that_cannot_be_written_is_nothing_to_the_job(script):
    job = script("print('done')")
    ended = run(job.path, FLOWDAP_STATE_DIR=str(job.path))
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "done\n", "")


def test_only_the_latest_runs_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv(store.STATE_VARIABLE, str(tmp_path))
    for started in range(100, 200):
        store.save(Summary(None, 1, started, True, [f"/{started // 2}.py"], [], [], {}))
    kept = [store.load(path).started for path in store.stamps()]
    assert len(kept) <= store.MOST_SUMMARIES
    assert 199 in kept
    assert all(started % 2 for started in kept)


def test_a_killed_debuggers_run_is_not_live_and_damaged_summaries_are_ignored(server, view):
    job = view(f"{JOB}    import sys; sys.stdin.read()")
    command = [*FLOWDAP, "run", "--on-error", "skip", job.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as debugger:
        try:
            server.wait(lambda: "2 times in the live run" in str(job.published()))
        finally:
            debugger.kill()
    for number, damage in enumerate([b"", b"\x80\x04N.", b'{"pid": "1"}', b"[" * 100_000]):
        Path(store.folder(), f"{number}.json").write_bytes(damage)
    assert job.diagnostics() == [(4, ERROR, "ValueError in parse: 2 times in the last run.")]


def test_udfs_have_the_names_that_a_run_gives_them(view):
    job = view("""
        from flowdap import Workflow
        class Tag:
            def __call__(self, row):
                return row
        def same(row):
            return row
        rows = Workflow().source([1]).map(Tag()).map(same).map(same).map(same, name="last")
        if __name__ == "__main__":
            rows.reduce_by(lambda row: row, lambda total, row: row, 0).collect()
    """)
    before = job.udfs()
    assert run(job.path).returncode == 0
    assert job.udfs() == before
    assert [title for _, title in job.titles()].count("1 row (last run)") == len(before) == 6


def test_a_slow_udf_shows_its_time_and_a_quick_one_does_not(view):
    job = view("""
        import sys
        from concurrent.futures import ThreadPoolExecutor
        def quick(row): return row
        def slow(row): return sys.stdin.read()
        with ThreadPoolExecutor(1) as pool:
            list(pool.map(slow, pool.map(quick, [1])))
    """)
    with subprocess.Popen([*FLOWDAP, "run", job.path], stdin=subprocess.PIPE):
        eventually(lambda: re.search(r"0 rows, about \d+ s", str(job.titles())))
        assert [title for _, title in job.titles()][1] == "1 row (live run)"
