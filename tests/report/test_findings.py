"""Planted answers are found, and nothing else is."""

import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap_adapter.recording.profile import Pause, Slowest, SlowRow, Task
from flowdap_adapter.report.clock import Clock
from flowdap_adapter.report.counters import ranked_counters
from flowdap_adapter.report.documents import for_programs
from flowdap_adapter.report.findings import findings_of
from tests.report.planting import Planted

EVEN = [1000] * 8


@pytest.fixture
def found(tmp_path):
    """The findings by kind, apart from the costliest UDF."""

    def found(planted, **ending):
        findings = findings_of(planted.run(tmp_path / "run", **ending))
        return {each.kind: each for each in findings if each.kind != "costliest"}

    return found


def task(id, rows, start, seconds, *, worker=1, location="", transfer=0.0, udf="score"):
    end = start + seconds + transfer
    times = start, start + transfer, end, end
    return Task(id, udf, worker, *times, seconds, transfer, rows, rows, rows, 0, False, location)


def test_the_costliest_udf_is_that_with_most_compute(tmp_path):
    planted = Planted(jitter=0).stage("parse", EVEN, transfer=0.5).stage("score", EVEN, pace=3e-3)
    costliest = findings_of(planted.run(tmp_path))[0]
    assert costliest.title == "score is the costliest UDF, with 75% of the time in your code"
    assert costliest.detail == (
        "It spent 24 s on 8,000 rows, over 4 workers: 3 ms a row. Transfer added 2.4 s."
    )


@settings(max_examples=40)
@given(
    workers=st.integers(1, 16),
    tasks=st.integers(2, 60),
    pace=st.sampled_from([1e-6, 1e-3, 1.0]),
    last=st.integers(600, 1000),
    timed=st.booleans(),
    seed=st.integers(),
)
def test_an_even_run_raises_no_alarm(tmp_path_factory, workers, tasks, pace, last, timed, seed):
    planted = Planted(workers, jitter=0.3, seed=seed)
    planted.stage("score", [1000] * (tasks - 1) + [last], pace=pace, timed=timed)
    findings = findings_of(planted.run(tmp_path_factory.mktemp("run")))
    assert [each.kind for each in findings] == ["costliest", "even"]


@pytest.mark.parametrize("timed", [True, False])
def test_skew_names_the_partition(found, timed):
    findings = found(Planted().stage("score", [100, 100, 2500, 100, 100, 100], timed=timed))
    assert findings.keys() == {"skew"}
    assert findings["skew"].title == "score is skewed: one task of 6 got 83% of its rows"
    assert findings["skew"].detail.startswith("Partition 2, attempt 0 (worker 3) had 2,500 rows")


def test_a_hot_key_is_seen_across_a_workers_tasks(found):
    tasks = [task(n, 100, n * 0.1, 0.1, worker=1 if n < 20 else n) for n in range(23)]
    planted = Planted().graph(["Read", "score"], kinds={"score": "reduce_by"}).add(*tasks)
    assert found(planted)["skew"].title == "score is skewed: one worker of 4 got 87% of its rows"


@pytest.mark.parametrize(
    "tasks",
    [
        pytest.param([task(n, 4**n, 4**n / 1e3, 4**n / 1e3) for n in range(7)], id="growing batch"),
        pytest.param(
            [task(n, 20, n, 0.02, location=f"stage {n}, partition 0") for n in range(3)]
            + [task(n, 5000, 4, 5, location=f"stage 3, partition {n}") for n in (3, 4)],
            id="a few looks before the whole job",
        ),
        pytest.param(
            [task(n, 1 if n == 3 else 1000, n, 1, location=f"block {n}") for n in range(4)],
            id="a small batch with a fixed cost",
        ),
        pytest.param(
            [task(n, 900 if n else 9000, 0, 0.01 if n else 0.1, location="p") for n in range(4)],
            id="too brief to matter",
        ),
    ],
)
def test_unequal_tasks_that_are_no_fault(found, tasks):
    assert found(Planted().add(*tasks)).keys() == {"even"}


def test_a_straggler_has_the_same_rows_and_takes_longer(found):
    findings = found(Planted(jitter=0).stage("score", EVEN, slow={("task", 5): 6}))
    assert findings.keys() == {"straggler"}
    assert findings["straggler"].title == "score has a straggler, which lost 5 s"
    assert findings["straggler"].detail.startswith("Partition 5, attempt 0")
    assert "first task" not in findings["straggler"].detail


def test_a_slow_first_task_may_be_a_warm_up(found):
    findings = found(Planted().stage("score", EVEN, slow={("task", 1): 6}))
    assert "that worker's first task" in findings["straggler"].detail


def test_a_worker_that_is_always_slow_is_named(found):
    findings = found(Planted().stage("score", EVEN * 10, slow={("worker", 2): 5}))
    assert [each.title for each in findings.values()] == ["Worker 2 is a straggler in score"]


def test_a_pause_makes_no_straggler(found):
    tasks = [task(n, 1000, n, 1) for n in range(3)]
    held = Task(3, "score", 1, 3, 3, 604, 604, None, None, 1000, 1000, 1000, 0)
    assert found(Planted().add(*tasks, held, Pause(3.5, 603.5))).keys() == {"even"}


def test_the_clock_stands_still_in_pauses_that_overlap():
    clock = Clock(10, [Pause(20, 30), Pause(2, 4), Pause(12, 14), Pause(13, 15)])
    assert [clock(time) for time in (10, 11, 13, 15, 16, 25, 31)] == [0, 1, 2, 2, 3, 7, 8]


def test_transfer_that_outweighs_compute(found):
    findings = found(Planted().stage("strip", EVEN, transfer=3).stage("score", EVEN))
    assert [(each.kind, each.udf, each.level) for each in findings.values()] == [
        ("transfer", "strip", "warning")
    ]


def test_transfer_in_a_cheap_udf_is_no_finding(found):
    planted = Planted().stage("strip", EVEN, pace=1e-5, transfer=9).stage("score", EVEN)
    assert found(planted).keys() == {"even"}


@pytest.mark.parametrize(
    ("worker", "start", "is_blamed"), [(2, 0, False), (1, 0, True), (2, 100, True)]
)
def test_a_wait_for_another_process_of_a_spark_task_is_not_held_against_a_udf(
    found, worker, start, is_blamed
):
    planted = Planted()
    for n in range(4):
        location = f"stage 0, partition {n}, task {n}, attempt 0"
        waiting = {"worker": worker, "location": location, "transfer": 2, "udf": "cheap"}
        planted.add(task(n, 100, n * 3, 2, location=location))
        planted.add(task(n + 4, 100, start + n * 3, 0.01, **waiting))
    assert ("transfer" in found(planted)) == is_blamed


def test_a_finding_shortens_ray_s_id_of_a_task(found):
    location = f"task {'d6a85f876d520d7b':f<48}, attempt 0"
    tasks = [task(n, 100, n * 3, 0.01 if n else 2, location=location) for n in range(4)]
    assert found(Planted().add(*tasks))["straggler"].detail.startswith(
        "Task d6a85f876d520d7b…, attempt 0 (worker 1) took 2 s"
    )


def test_a_workers_start_is_told_from_transfer(found):
    tasks = [task(n, 100, n * 3, 0.01, transfer=0.01 if n else 2) for n in range(4)]
    finding = found(Planted().add(*tasks))["transfer"]
    assert (finding.level, "first task" in finding.detail) == ("note", True)


@pytest.mark.parametrize("condition", ["row['id'] == 7", """row == "it's $HOME `id` \\\\ !" """])
def test_a_slow_row_comes_with_a_command_that_the_shell_leaves_whole(found, condition):
    rows = [SlowRow(2.0, 1, 1, "{'id': 7}", condition), SlowRow(0.004, 1, 1, "{'id': 8}", "row")]
    planted = Planted(jitter=0).stage("score", EVEN, slow={("task", 0): 3})
    finding = found(planted.add(Slowest("score", rows)))["slow-rows"]
    (step,) = finding.steps
    assert "any arguments" in finding.detail
    assert (step.text, step.row) == ("2 s", "{'id': 7}")
    words = subprocess.check_output(f"printf '%s\\n' {step.command}", shell=True, text=True)
    assert words.splitlines() == ["flowdap", "run", "-b", f"score if {condition}", "job.py"]


def test_the_slowest_of_equal_rows_are_no_finding(found):
    rows = [SlowRow(1.2, 1, 1, "7", "row == 7")] * 5
    planted = Planted().stage("score", [2] * 8, pace=1).add(Slowest("score", rows))
    assert found(planted).keys() == {"even"}


def test_failures_are_counted_by_cause(tmp_path):
    planted = Planted().fail("parse", "ValueError", "bad", "failed", line=3)
    planted.fail("score").fail("score", message="'NOK'")
    first, second, _ = findings_of(planted.run(tmp_path / "my run", status=1))
    assert first.title == "2 calls of score failed with KeyError"
    assert first.detail == "At job.py:14. flowdap skipped 2 calls. The first said: 'CHF'"
    assert shlex.split(first.steps[0].command) == ["flowdap", "replay", str(tmp_path / "my run")]
    assert second.title == "1 call of parse failed with ValueError"


def test_a_death_is_not_told_as_an_exception(found):
    planted = Planted().fail("parse", "killed", "", "died")
    assert found(planted)["failure"].title == "1 call of parse failed (killed)"


def test_a_job_that_fails_outside_its_udfs(found):
    assert found(Planted(), status=3)["status"].title == "The job ended with status 3"


def test_counters_are_ranked_by_how_much_they_vary():
    tasks = [task(n, 100, n, 1 + n % 2) for n in range(4)]
    for each in tasks:
        each.counters = {"faults": 40 * (each.id == 0), "swaps": 0}
    ranked = {each.name: each.variation for each in ranked_counters(tasks)}
    assert next(iter(ranked)) == "faults"
    assert (ranked["faults"], ranked["task time"]) == pytest.approx((3**0.5, 1 / 3))
    assert (ranked["rows in"], "swaps" in ranked) == (0, False)


def test_two_runs_are_compared(tmp_path):
    before = Planted(jitter=0).stage("score", [3400, 200, 200, 200]).run(tmp_path / "before")
    after = Planted(jitter=0).stage("score", [1000] * 4, pace=5e-4).fail("score")
    assert [e["title"] for e in for_programs(before, after.run(tmp_path / "b"))["comparison"]] == [
        "Run B is 6.8 times as fast",
        "In B, score is 2.0 times as fast",
        "Gone in B: skew in score",
        "New in B: failures in score",
    ]
    (same,) = for_programs(before, before)["comparison"]
    assert same["title"] == "The two runs took about as long"
