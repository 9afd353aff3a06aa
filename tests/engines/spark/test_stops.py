"""What can be done at a stop, and what Spark may do meanwhile."""

import re

import pytest

from tests.engines.spark.sessions import graph_of, needs_spark_4
from tests.support.dap import Refused
from tests.support.pages import Page

pytestmark = pytest.mark.xdist_group("spark-stops")

SKIPPED = {
    "series": (
        """
        @F.pandas_udf("long")
        def fails(ids: pd.Series) -> pd.Series:
            assert ids.max() < 3
            return ids
        print([value for (value,) in numbers.select(fails("id")).collect()])
        """,
        "[0, 1, None, None]",
    ),
    "struct": (
        """
        @F.pandas_udf("n long, s string")
        def fails(ids: pd.Series) -> pd.DataFrame:
            assert ids.max() < 3
            return pd.DataFrame({"n": ids, "s": "a"})
        print([value.n for (value,) in numbers.select(fails("id")).collect()])
        """,
        "[0, 1, None, None]",
    ),
    "group": (
        """
        def fails(group):
            assert group.id.max() < 3
            return group
        kept = pairs.groupBy("k").applyInPandas(fails, "k long, id long")
        print(sorted(each.id for each in kept.collect()))
        """,
        "[0, 2]",
    ),
    "arrow array": (
        """
        @F.arrow_udf("long")
        def fails(ids: pa.Array) -> pa.Array:
            assert 3 not in ids.to_pylist()
            return ids
        print([value for (value,) in numbers.select(fails("id")).collect()])
        """,
        "[0, 1, None, None]",
    ),
    "arrow group": (
        """
        def fails(group):
            assert 3 not in group["id"].to_pylist()
            return group
        kept = pairs.groupBy("k").applyInArrow(fails, "k long, id long")
        print(sorted(each.id for each in kept.collect()))
        """,
        "[0, 2]",
    ),
}


@pytest.mark.parametrize("name", SKIPPED)
def test_a_batch_is_skipped_only_as_a_whole(classic, spark_job, name):
    if name.startswith("arrow"):
        needs_spark_4()
    source, expected = SKIPPED[name]
    assert classic.run(spark_job(source)).stop().reason == "exception"
    with pytest.raises(Refused, match="batch of 2 rows"):
        classic.command("%skip")
    classic.command("%skip batch")
    assert classic.finish() == expected


def test_a_batch_is_retried_as_it_arrived_on_the_fixed_code(classic, spark_job):
    job = spark_job("""
        def scale(group):
            group["id"] += 100
            assert group.id.max() < 103
            return group
        scaled = pairs.groupBy("k").applyInPandas(scale, "k long, id long")
        print(sorted(each.id for each in scaled.collect()))
    """)
    classic.run(job).stop()
    job.edit("< 103", "< 104")
    classic.command("%retry")
    assert classic.finish() == "[100, 101, 102, 103]"


def test_each_rdd_function_is_skipped_in_its_own_way(classic, spark_job):
    job = spark_job("""
        rdd = spark.sparkContext.parallelize(range(4), 1)
        print(rdd.map(lambda n: 6 // n).collect())
        print(rdd.filter(lambda n: 6 // n).collect())
        print(rdd.flatMap(lambda n: [6 // n]).collect())
        print(rdd.aggregate(100, lambda total, n: total + 6 // n, max))
        print(rdd.max(key=lambda n: 6 // n))
    """)
    classic.run(job)
    for _ in range(4):
        classic.stop()
        classic.command("%skip")
    classic.stop()
    with pytest.raises(Refused, match="key"):
        classic.command("%skip")
    classic.command("%return 9")
    classic.stop()  # `max` asks for the key of its favourite again and again
    classic.command("%return 0")
    assert classic.finish().splitlines() == [
        "[None, 6, 3, 2]",
        "[1, 2, 3]",
        "[6, 3, 2]",
        "111",
        "2",
    ]


def test_a_udtf_is_fixed_and_retried_and_its_constructor_stops(classic, spark_job):
    job = spark_job("""
        @F.udtf(returnType="n long")
        class Shares:
            def __init__(self):
                self.whole = int("six")  # @whole
            def eval(self, n):
                yield self.whole // n,  # @share
        print(Shares(F.lit(0)).collect()[0].n)
    """)
    assert classic.run(job).stop().line == job.line("whole")
    job.edit('"six"', '"6"')
    classic.command("%retry")
    stop = classic.stop()
    assert (stop.line, stop.values("State")["whole"]) == (job.line("share"), "6")
    job.edit("// n", "// (n or 2)")
    classic.command("%retry")
    assert classic.finish() == "3"


def test_a_contract_binds_only_the_last_of_chained_udfs(classic, spark_job):
    job = spark_job("""
        @F.udf("double", useArrow=False)
        def whole(n):
            return int(n)  # @whole

        @F.udf("double", useArrow=False)
        def half(n):
            return n / 2

        three = spark.range(3, 4, 1, 1)
        print(three.select(half(whole(whole("id")))).first()[0], flush=True)
        print(three.select(whole(half("id"))).first()[0])
    """)
    stop = classic.run(job).stop()
    assert (stop.reason, stop.line, stop["row"]) == ("exception", job.line("whole"), "1.5")
    assert stop.resume().finish().split() == ["1.5", "None"]


def test_show_answers_at_a_breakpoint_in_the_driver(classic, spark_job):
    job = spark_job("""
        @F.udf("long")
        def hundreds(n):
            return n * 100  # @udf
        frame = numbers.select(hundreds("id").alias("n"))
        print("done")  # @driver
    """)
    classic.break_at(job, "udf", "driver")
    stop = classic.run(job).stop()
    answer = stop["frame.show()"]
    classic.wait_until(lambda: "|300|" in answer + classic.output())
    assert stop.resume().finish().endswith("done")


def test_foreach_batch_is_a_udf_in_the_driver(classic, spark_job, tmp_path):
    job = spark_job(f"""
        def store(batch, number):
            print(batch.select(F.udf(lambda n: n + 1, "long")("id")).count() // number)  # @store
        numbers.write.parquet({str(tmp_path / "in")!r})
        stream = spark.readStream.schema("id long").parquet({str(tmp_path / "in")!r})
        stream.writeStream.foreachBatch(store).trigger(availableNow=True).start().awaitTermination()
    """)
    stop = classic.run(job).stop()
    assert (stop.line, stop["row.number"], stop["batch.count()"]) == (job.line("store"), "0", "4")
    job.edit("// number", "// (number + 1)")
    classic.command("%retry")
    assert classic.finish() == "4"


def test_a_task_that_spark_runs_again_shows_its_attempt(classic, spark_job):
    job = spark_job("""
        def flaky(n):
            from pyspark import TaskContext
            return n // TaskContext.get().attemptNumber()  # @divide
        print(spark.sparkContext.parallelize([7], 1).map(flaky).collect())
    """)
    classic.break_at(job, "divide")
    classic.run(job)
    stops = [(each.reason, each.values("Row")["attempt"]) for each in classic.each_stop()]
    assert stops == [("breakpoint", "0"), ("exception", "0"), ("breakpoint", "1")]
    assert classic.finish() == "[7]"


def test_time_outs_spare_a_held_worker(classic, spark_job):
    needs_spark_4()
    job = spark_job("""
        idle = "spark.sql.execution.pyspark.udf.idleTimeoutSeconds"
        @F.udf("long", useArrow=False)
        def held(n):
            return n  # @held
        small = spark.range(0, 1, 1, 1).select(held("id").alias("id"))
        spark.conf.set(idle, "1")
        spark.conf.set("spark.sql.execution.pyspark.udf.killOnIdleTimeout", "true")
        spark.conf.set("spark.sql.broadcastTimeout", "1")
        print(numbers.join(F.broadcast(small), "id", "left").collect()[0].id)
        spark.conf.unset(idle)
    """)
    classic.break_at(job, "held")
    stop = classic.run(job).stop()

    def warnings():
        return classic.output("stderr").count("Idle timeout reached")

    before = warnings()
    classic.wait_until(lambda: warnings() >= before + 2)
    classic.break_at(job)
    assert stop.resume().finish() == "0"
    assert "killOnIdleTimeout=false, spark.sql.broadcastTimeout=-1" in classic.output("console")


def test_the_job_goes_on_when_spark_takes_a_stopped_worker_away(classic, spark_job):
    job = spark_job("""
        def taken(n):
            return n  # @held
        try:
            spark.sparkContext.parallelize([1], 1).map(taken).collect()
        except Exception as error:
            print("cancelled" in str(error))
    """)
    classic.break_at(job, "held")
    stop = classic.run(job).stop()
    (driver,) = (number for number, name in classic.threads().items() if name == "driver")
    frame = stop.on_thread(driver).frames[0]["id"]
    classic.send("evaluate", expression="spark.sparkContext.cancelAllJobs()", frameId=frame)
    classic.wait_for_output("went away while it was stopped", "console")
    assert classic.finish() == "True"
    assert "Died" not in classic.output("console")


def test_the_graph_follows_the_physical_plan_and_leaves_it_alone(classic, spark_job):
    job = spark_job("""
        first, second = F.udf(lambda n: n + 1, "long"), F.udf(lambda n: n * 2, "long")  # @both
        @F.pandas_udf("long")
        def summed(values: pd.Series) -> int:
            return values.sum()
        frame = pairs.select("k", second(first("id")).alias("n")).groupBy("k").agg(summed("n"))
        frame.show()
        print("InMemoryRelation" in frame.cache()._jdf.queryExecution().optimizedPlan().toString())
        frame.unpersist()
    """)
    assert classic.run(job).finish().endswith("True")
    nodes, edges = graph_of(classic)
    first, second = [name for name in nodes if name.startswith(f"lambda_{job.line('both')}")][-2:]
    assert {(first, second), ("Exchange", "Sort"), ("Sort", "summed")} <= edges


def test_the_graph_looks_through_a_cache_and_a_broadcast(classic, spark_job):
    job = spark_job("""
        def unnamed(n): return n
        def named(n): return n
        left = numbers.select(F.udf(unnamed, "long", useArrow=False)("id").alias("n")).cache()
        right = numbers.select(F.udf(named, "long")("id").alias("n"))
        right.createOrReplaceTempView("kept")
        spark.catalog.cacheTable("kept")
        print(len(left.join(F.broadcast(spark.table("kept")), "n").collect()))
        spark.catalog.clearCache()
    """)
    assert classic.run(job).finish() == "4"
    assert {
        ("unnamed", "Project"),
        ("Project", "InMemoryTableScan"),
        ("named", "Project"),
        ("Project", "Scan In-memory table kept"),
        ("Filter", "BroadcastExchange"),
        ("BroadcastExchange", "BroadcastHashJoin"),
    } <= graph_of(classic)[1]


def test_the_graph_follows_rdds_through_a_join(classic, spark_job):
    job = spark_job("""
        def left(n): return n, n
        def right(n): return n, -n
        def joined(pair): return sum(pair)
        rdd = spark.sparkContext.parallelize(range(2), 1)
        both = rdd.map(left).join(rdd.map(right), 1).mapValues(joined)
        print(both.values().sum())
        print(rdd.reduce(lambda a, b: a + b), both.toDebugString().decode())
    """)
    output = classic.run(job).finish()
    assert output.startswith("0\n1 ")
    assert f"join at {job.path}" in output  # and not at a hook
    assert {
        ("RDD", "left"),
        ("left", "union"),
        ("right", "union"),
        ("union", "shuffle"),
        ("shuffle", "joined"),
    } <= graph_of(classic)[1]


def test_a_worker_s_traceback_has_no_frame_of_flowdap(classic, spark_job):
    job = spark_job("""
        def broken(rows):
            return (1 // n for n in rows)
        try:
            spark.sparkContext.parallelize([0], 1).mapPartitions(broken).collect()
        except Exception as error:
            print(error)
    """)
    classic.request("setExceptionBreakpoints", filters=[])
    output = classic.run(job).finish()
    assert "ZeroDivisionError" in output
    assert "/flowdap/" not in output


def test_udfs_on_a_cluster_run_undebugged(classic, spark_job):
    job = spark_job("""
        def far(n):
            return 1  # @far
        master, spark.sparkContext.master = spark.sparkContext.master, "yarn"
        print(numbers.select(F.udf(far, "long")("id")).rdd.map(far).sum())
        spark.sparkContext.master = master
    """)
    assert classic.run(job).finish() == "4"
    assert "UDFs run undebugged on the Spark cluster yarn" in classic.output("console")
    assert "far" not in graph_of(classic)[0]


def test_the_sample_is_repaired_as_its_docstring_says(classic, script):
    sample = Page("sample_workflows/spark_shipping.py")
    job = script("import engine; engine.start()\n" + sample.path.read_text(encoding="utf-8"))
    udf, condition = Page("docs/spark.md").first_breakpoint()
    stop = classic.run(job).stop()
    assert (stop.names, stop["by_weight < 5"]) == ([udf], "True")
    job.edit(*(f"return {each}" for each in re.findall(r"`(max\(.*?)…\)`", sample.text)))
    classic.break_in(udf, condition=condition)
    classic.command("%retry")
    stop = classic.stop()
    assert (stop.reason, stop[condition]) == ("function breakpoint", "True")
    classic.break_in()
    assert stop.resume().finish().count("200 of 200 orders charged") == 3
