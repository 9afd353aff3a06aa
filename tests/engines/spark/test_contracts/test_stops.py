"""The `contract` filter on real Spark jobs, as a client sees it."""

import pytest

pytestmark = pytest.mark.xdist_group("spark-contracts")


def explanation(debugger, stop):
    info = debugger.request("exceptionInfo", threadId=stop.thread)
    return info["exceptionId"], info["description"]


def test_an_int_for_a_double_stops_once_and_still_becomes_null(classic, spark_job):
    job = spark_job("""
        @F.udf("double", useArrow=False)
        def halve(n):
            if n % 2:
                return n / 2
            return n // 2  # @whole

        print([value for (value,) in numbers.coalesce(1).select(halve("id")).collect()])
        """)
    stop = classic.run(job).stop()
    assert (stop.reason, stop.line, stop["returned"]) == ("exception", job.line("whole"), "0")
    assert explanation(classic, stop) == (
        "WrongType",
        "halve should return double, but returned int. Spark turns it into null.",
    )
    assert stop.resume().finish() == "[None, 0.5, None, 1.5]"


def test_a_short_batch_stops_before_spark_fails_and_can_be_replaced(classic, spark_job):
    job = spark_job("""
        @F.pandas_udf("long")
        def odd(ids: pd.Series) -> pd.Series:
            return ids[ids % 2 == 1]  # @short

        print([value for (value,) in spark.range(0, 4, 1, 1).select(odd("id")).collect()])
        """)
    stop = classic.run(job).stop()
    assert stop.line == job.line("short")
    assert explanation(classic, stop) == (
        "WrongLength",
        "odd should return a Series of bigint, but returned 2 rows for a batch of 4. "
        "Spark fails the task.",
    )
    classic.command("%return ids.where(ids % 2 == 1)")
    assert classic.finish() == "[None, 1, None, 3]"


def test_a_batch_is_held_to_its_own_length_and_not_to_an_earlier_one(classic, spark_job):
    job = spark_job("""
        @F.pandas_udf("long")
        def three(ids: pd.Series) -> pd.Series:
            return pd.Series([7, 8, 9])

        spark.conf.set(setting := "spark.sql.execution.arrow.maxRecordsPerBatch", 3)
        print([value for (value,) in spark.range(0, 4, 1, 1).select(three("id")).collect()])
        spark.conf.unset(setting)
        """)
    stop = classic.run(job).stop()
    assert "returned 3 rows for a batch of 1" in explanation(classic, stop)[1]
    classic.command("%return ids")
    assert classic.finish() == "[7, 8, 9, 3]"


def test_harmless_results_never_stop(classic, spark_job):
    """Spark passes `same`'s int straight to `digits`, so the declared double does it no harm."""
    job = spark_job("""
        same = F.udf(lambda n: n, "double", useArrow=False)
        digits = F.udf(lambda n: n + 1, "string", useArrow=False)
        print([value for (value,) in numbers.select(digits(same("id"))).collect()])
        """)
    assert classic.run(job).finish() == "['1', '2', '3', '4']"


def test_the_last_udf_of_a_chain_is_held_to_its_type(classic, spark_job):
    job = spark_job("""
        same = F.udf(lambda n: n, "double", useArrow=False)
        large = F.udf(lambda n: n + 2**31, "int", useArrow=False)  # @large
        print(spark.range(0, 1, 1, 1).select(large(same("id"))).collect()[0][0])
        """)
    stop = classic.run(job).stop()
    assert (stop.line, explanation(classic, stop)[0]) == (job.line("large"), "OutOfRange")
    assert stop.resume().finish() == str(-(2**31))
