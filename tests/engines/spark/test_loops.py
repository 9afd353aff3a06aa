"""Row UDFs run in flowdap's own loop, which must not differ from Spark's."""

import pytest

from tests.engines.spark.sessions import graph_of, needs_spark_4

pytestmark = pytest.mark.xdist_group("spark-stops")


@pytest.fixture(params=[False, True], ids=["pickled", "arrow"])
def columns_job(request, spark_job):
    if request.param:
        needs_spark_4()
    prelude = f"""
        udf = F.udf(returnType="long", useArrow={request.param})
        table = spark.range(0, 250, 1, 1).selectExpr("id", "nullif(id % 3, 0) as rest")
        def column(call):
            return [value for (value,) in table.select(call).collect()]
    """
    return lambda source: spark_job(prelude, source)


def test_rows_of_a_batch_stop_fail_and_are_counted_one_by_one(classic, columns_job, request):
    name = f"swept_{request.node.callspec.id}"  # other tests share the graph
    job = columns_job(f"""
        import sys
        @udf
        def {name}(rest, n, columns):  # the last is named like a parameter of the sweep
            is_swept = "emit" in sys._getframe(1).f_code.co_varnames
            assert n not in (130, 131, 132)  # @check
            return 1.5 if n == 240 else (rest or 7) * 1000 + n - columns * is_swept  # @result
        values = column({name}("rest", "id", "id"))
        print(values[50:53], values[130:133], values[-1])
    """)
    classic.break_at(job, "check", condition="n == 120")
    stop = classic.run(job).stop()
    assert (stop.values("Row")["position"], stop["rest"]) == ("121", "None")
    assert graph_of(classic)[0][name]["rowsIn"] == 120
    stop.resume()
    for position, command in [(131, "%skip"), (132, "%return 5"), (133, "%retry"), (133, "%skip")]:
        assert classic.stop().values("Row")["position"] == str(position)
        classic.command(command)
    assert classic.stop().line == job.line("result")
    classic.command("%return 6")
    assert classic.finish() == "[2000, 7000, 1000] [None, 5, None] 7000"
    node = graph_of(classic)[0][name]
    assert (node["rowsIn"], node["rowsOut"]) == (250, 248)


def test_a_bad_call_fails_as_spark_has_it(classic, columns_job):
    job = columns_job("""
        @udf
        def ends(n):
            return n if n < 50 else next(iter(()))
        for call, error in (ends("id"), "STOP_ITERATION"), (ends("id", "rest"), "2 were given"):
            try:
                column(call)
            except Exception as failure:
                print(error in str(failure), "flowdap/" in str(failure))
    """)
    classic.request("setExceptionBreakpoints", filters=[])
    assert classic.run(job).finish().splitlines() == ["True False"] * 2


def test_rows_run_side_by_side_though_that_was_set_after_the_udf_was_made(classic, spark_job):
    needs_spark_4()
    job = spark_job("""
        import sys, threading
        @F.udf("long", useArrow=True)
        def meets(n):
            return vars(sys).setdefault("pair", threading.Barrier(2)).wait(60)
        query = spark.range(0, 4, 1, 1).select(meets("id"))
        spark.conf.set(setting := "spark.sql.execution.pythonUDF.arrow.concurrency.level", 2)
        print(sorted(value for (value,) in query.collect()))
        spark.conf.unset(setting)
    """)
    assert classic.run(job).finish() == "[0, 0, 1, 1]"
    assert graph_of(classic)[0]["meets"]["rowsIn"] == 4


def test_an_array_is_retried_as_it_arrived_after_a_task_of_scalars(classic, columns_job):
    job = columns_job("""
        @udf
        def grow(items):
            if isinstance(items, int):
                return items
            items.append(0)
            return len(items) // (items[0] - 100 or 0)
        print(column(grow("id"))[100], column(grow(F.array("id")))[100])
    """)
    classic.run(job).stop()
    job.edit("or 0", "or 1")
    classic.command("%retry")
    assert classic.finish() == "100 2"
