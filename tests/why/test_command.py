"""`flowdap why` and `%why`, as a user meets them."""

import json
import re
from pathlib import Path

from flowdap_adapter.recording.profile import Clues, Touch
from tests.report.planting import Planted
from tests.support.pages import SAMPLES, Page


def test_the_sample_goes_as_its_walk_through_and_the_manual_say(flowdap, tmp_path):
    sample, manual = Page("sample_workflows/poisoned_rates.py"), Page("docs/root-cause.md")
    (record, stop), (why,) = sample.arguments("run"), sample.arguments("why")
    assert manual.commands == sample.commands[:2]
    (tmp_path / SAMPLES.name).symlink_to(SAMPLES)

    assert ": flowdap why " in flowdap("run", *record, cwd=tmp_path).stderr
    said, shown = (
        re.sub(r"/\S+/|worker \d", "", each)
        for each in (flowdap("why", *why, cwd=tmp_path).stdout, manual.blocks("console")[0])
    )
    assert said.splitlines() == shown.splitlines()[2:]
    first = json.loads(flowdap("why", *why, "--json", cwd=tmp_path).stdout)["suspects"][0]
    assert (first["udf"], first["kind"], first["failed"]) == ("save_rate", "file", "to_euros")
    assert "'1,07'" in flowdap("run", "-c", "p row", *stop, cwd=tmp_path).stderr


def test_what_is_no_recording_or_a_newer_one_is_refused(flowdap, tmp_path):
    refused = flowdap("why", tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "There is no recording" in refused.stderr
    (tmp_path / "journal.jsonl").write_text('{"kind": "flowdap-recording", "version": 99}\n')
    assert "Upgrade flowdap" in flowdap("why", tmp_path).stderr


def test_runs_with_nothing_to_search(flowdap, tmp_path):
    sound = Planted().stage("parse", [1]).save(tmp_path / "sound")
    assert flowdap("why", sound).stdout == "No UDF is recorded as failing.\n"
    assert json.loads(flowdap("why", sound, "--json").stdout)["suspects"] == []
    old = Path(__file__).parents[1] / "recording" / "version_1" / "run"
    assert "--record DIR" in flowdap("why", old).stdout


def test_a_killed_run_is_searched_and_names_stay_text(flowdap, tmp_path):
    name = "/\x1b[2J\n2. forged"
    planted = Planted().stage("save", [1]).stage("load", [1]).fail("load")
    planted.failures[0] |= {"task": 2, "position": 1}
    planted.add(Touch(1, 1, "file", name, "wrote"), Clues(2, 2, 1, [("file", name, "read")], ["A"]))
    assert flowdap("why", planted.save(tmp_path / "run", killed=True)).stdout.splitlines() == [
        "This run is partial: it was killed, or is still going.",
        "load raised KeyError at job.py:14.",
        "",
        r"1. load failed reading file /\x1b[2J\n2. forged, which save wrote on worker 1.",
        "",
        "The driver has variables that the worker lacks: A.",
    ]


def test_a_failure_whose_keys_were_edited_gives_no_evidence(flowdap, tmp_path):
    planted = Planted().stage("load", [1]).fail("load").fail("load").fail([])
    planted.failures[0] |= {"task": 1, "position": []}
    planted.failures[1] |= {"task": {}}
    assert "No evidence" in flowdap("why", planted.save(tmp_path / "run")).stdout


POOL = """
    import multiprocessing, os

    def bump(row):
        row["n"] += 1
        return row["n"] + int(os.environ["STEP"])

    if __name__ == "__main__":
        unset = "import os; del os.environ['STEP']"
        with multiprocessing.get_context("spawn").Pool(1, exec, [unset]) as pool:
            print(pool.map(bump, [{"n": 0}]))
"""


def test_at_a_stop_it_shows_a_lacking_variable_and_a_sampled_call_can_be_retried(debugger, script):
    job = script(POOL)
    stop = (
        debugger.launch(job, record=str(job.path.with_name("run")), env={"STEP": "1"})
        .start()
        .stop()
    )
    assert "variable STEP, which the driver has and the worker lacks." in debugger.command("%why")
    stop.evaluate("os.environ['STEP'] = '10'")
    debugger.command("%retry")
    assert debugger.finish() == 0
    assert debugger.output() == "[11]\n"


def test_in_a_run_that_is_not_recorded_it_says_what_to_do(debugger, script):
    debugger.launch(script("1 / 0")).start().stop()
    assert "--record DIR" in debugger.command("%why")
