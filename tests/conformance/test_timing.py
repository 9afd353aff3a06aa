"""Only bounds that hold however loaded the machine is."""

import time

import pytest

HELD_SECONDS = 0.6


def test_rows_and_seconds_are_exact_and_a_pause_is_left_out(recorded, job):
    script = job(
        """
        import time
        def dozing(n):
            time.sleep(0.5 if n == 5 else 0.01)
            return n  # @return
        """,
        udf="dozing",
        rows=8,
    )
    recorded.break_at(script, "return", condition="n == 2")
    stop = recorded.run(script).stop()
    assert stop["n"] == "2"
    time.sleep(HELD_SECONDS)  # this is the pause to be left out, and no wait
    stop.resume()
    assert recorded.finish() == str(list(range(8)))

    tasks, profile = recorded.profile("dozing")
    assert sum(task.rows_in for task in tasks) == sum(task.rows_out for task in tasks) == 8
    assert all(task.start <= task.first_call <= task.last_return <= task.end for task in tasks)
    assert {task.worker for task in tasks} <= profile.workers.keys() - {0}
    compute = sum(task.compute for task in tasks)
    assert compute >= 0.57
    spans = sum(task.end - task.start for task in tasks)
    assert compute + sum(task.transfer for task in tasks) <= spans - HELD_SECONDS + 0.001
    assert profile.pauses[-1].end - profile.pauses[-1].start >= HELD_SECONDS

    node = recorded.node("dozing")
    assert node["computeSeconds"] == pytest.approx(compute, abs=0.001)
    assert node["errors"] == 0
    assert "compute" in recorded.command("%graph")
    assert "== 5" in recorded.command("%slowest")


SPARK_PATHS = """
import time
import engine, pandas as pd
from pyspark.sql import SparkSession, functions as F

def by_row(n):
    time.sleep(0.01)
    return n

def by_column(ids: pd.Series) -> pd.Series:
    time.sleep(0.06)
    return ids

def by_frame(frames):
    for frame in frames:
        time.sleep(0.06)
        yield frame[:1]

def by_record_batch(batches):
    for batch in batches:
        time.sleep(0.06)
        yield from (batch, batch)

def by_group(group):
    time.sleep(0.04)
    return group[:1]

def by_cogroup(left, right):
    time.sleep(0.04)
    return left

engine.run(abs, 1)
rows = SparkSession.getActiveSession().range(0, 12, 1, 2).withColumn("k", F.col("id") % 3)
groups, others = rows.groupBy("k"), rows.limit(3).groupBy("k")
for each in (
    rows.select(F.udf(by_row, "long", useArrow=False)("id")),
    rows.select(F.pandas_udf(by_column, "long")("id")),
    rows.mapInPandas(by_frame, rows.schema),
    rows.mapInArrow(by_record_batch, rows.schema),
    groups.applyInPandas(by_group, rows.schema),
    groups.cogroup(others).applyInPandas(by_cogroup, rows.schema),
):
    each.collect()
"""
ROWS_ON_SPARK = {
    "by_row": (12, 12),
    "by_column": (12, 12),
    "by_frame": (12, 2),
    "by_record_batch": (12, 24),
    "by_group": (12, 3),
    "by_cogroup": (15, 12),
}


def test_the_six_ways_in_which_spark_runs_python(engine, request, script):
    if engine.needs != "pyspark":
        pytest.skip("only Spark has them")
    recorded = request.getfixturevalue("recorded")
    recorded.run(script(SPARK_PATHS)).finish()
    for udf, rows in ROWS_ON_SPARK.items():
        tasks, _ = recorded.profile(udf)
        assert (sum(e.rows_in for e in tasks), sum(e.rows_out for e in tasks)) == rows
        assert sum(each.compute for each in tasks) >= 0.12
        for each in tasks:
            assert "partition" in each.location
            assert each.transfer > 0
            assert each.compute + each.transfer <= each.end - each.start + 0.001
