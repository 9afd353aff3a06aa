"""`flowdap report` as a user runs it, on real runs and on folders that are not in order."""

import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from flowdap_adapter.recording.profile import FILE
from flowdap_adapter.report.runs import labels_of
from tests.report.planting import Planted
from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import eventually

ROOT = Path(__file__).parents[2]
FLOWDAP = [sys.executable, "-m", "flowdap_adapter"]

POOL = """
import multiprocessing, sys, time

def fetch(page):
    time.sleep(float(sys.argv[1]) if page["id"] == 33 else 0)

if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(fetch, [{"id": id} for id in range(400)])
"""


def flowdap(*args, cwd=None):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
    command = [*FLOWDAP, *map(str, args)]
    return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, **options)


def report_of(*runs):
    done = flowdap("report", *runs, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def by(key, items):
    return {each[key]: each for each in items}


def test_a_slow_rows_command_stops_on_it(tmp_path, script):
    script(POOL)
    assert flowdap("run", "--record", "run", "job.py", 2, cwd=tmp_path).returncode == 0
    steps = by("kind", report_of(tmp_path / "run")["findings"])["slow-rows"]["steps"]
    _, run, *words = shlex.split(by("row", steps)["{'id': 33}"]["command"])
    done = flowdap(run, "-c", "p 'at', page['id']", "-c", "c", *words, 0, cwd=tmp_path)
    assert re.findall(r"\('at', (\d+)\)", done.stderr) == ["33"]


NAMED_AFTER_ITS_FOLDER = """
import os
from flowdap import Workflow

def invert(n):
    return 1 / n

if __name__ == "__main__":
    name = os.path.basename(os.path.dirname(__file__))
    Workflow().source([1, 0], name="in " + name).map(invert, name=name).collect()
"""


def test_names_that_are_not_unicode_are_spelt_out(tmp_path):
    job = tmp_path / os.fsdecode(b"caf\xe9") / "job.py"
    job.parent.mkdir()
    job.write_text(NAMED_AFTER_ITS_FOLDER)
    done = flowdap("run", "--record", "run", "--on-error", "skip", job, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    report = report_of(tmp_path / "run")
    assert [each["name"] for each in report["nodes"]] == [r"in caf\udce9", r"caf\udce9"]
    assert by("kind", report["findings"])["failure"]["udf"] == report["nodes"][1]["id"]


def test_a_killed_run_is_partial(tmp_path, script):
    command = [*FLOWDAP, "run", "--record", tmp_path / "run", script(POOL).path, "600"]
    profile = tmp_path / "run" / FILE
    with psutil.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: profile.exists() and b'["task"' in profile.read_bytes())
        finally:
            for each in process, *process.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
    report = report_of(tmp_path / "run")
    assert (report["partial"], report["findings"][0]["kind"]) == (True, "partial")
    assert by("name", report["nodes"])["fetch"]["workers"]


def test_a_recording_of_failures_alone_is_reported_without_its_pickles(tmp_path):
    run = shutil.copytree(ROOT / "tests/recording/version_1/run", tmp_path / "run")
    shutil.rmtree(run / "blobs")
    report = report_of(run)
    assert [each["kind"] for each in report["findings"]] == ["failure", "untimed"]
    (node,) = report["nodes"]
    assert (node["name"], node["errors"], node["computeSeconds"]) == ("lambda_14", 1, None)


def test_the_page_is_private_and_follows_no_link_in_the_recording(tmp_path):
    run = Planted().stage("score", [10]).fail("score", message="\ud800").save(tmp_path / "run")
    page, notes = run / "report.html", tmp_path / "notes"
    notes.write_text("mine")
    page.symlink_to(notes)
    assert flowdap("report", run).stdout == f"{page}\n"
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert page.read_text().startswith("<!DOCTYPE html>")
    assert notes.read_text() == "mine"


def test_an_output_that_cannot_be_written_is_left_alone(tmp_path):
    run = Planted().save(tmp_path / "run")
    os.mkfifo(tmp_path / "pipe")
    for output, reason in ("pipe", "no ordinary file"), ("absent/a.html", "No such file"):
        done = flowdap("report", run, "-o", tmp_path / output)
        assert (done.returncode, reason in done.stderr) == (2, True)
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("journal.jsonl", None, "There is no recording in"),
        ("journal.jsonl", '{"kind": "flowdap-recording", "version": 99}\n', "Upgrade flowdap"),
        (FILE, '["task", "?"]\n', "is damaged: profile.jsonl"),
        (FILE, '["graph", [{"id": 1}], []]\n', "is damaged: its graph"),
        (FILE, '["graph", [], [{}]]\n', "is damaged: profile.jsonl"),
        (FILE, '["briefs", "f", 1, true, 0, [1]' + ", []" * 8 + "]\n", "differ in length"),
        (FILE, '["pause", 0, 1e308]\n', "is damaged: profile.jsonl"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, file, text, message):
    run = Planted().save(tmp_path / "run")
    (run / file).unlink() if text is None else (run / file).write_text(text)
    done = flowdap("report", run)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_runs_are_told_apart_by_as_little_as_it_takes():
    assert labels_of([Path("/a/x"), Path("/a/y")]) == ["x", "y"]
    assert labels_of([Path("/a/b/run"), Path("/a/c/run")]) == ["b/run", "c/run"]
    assert labels_of([Path("/a/run")] * 2) == ["run (1)", "run (2)"]
