"""Every API stops on its row, counts its rows, and gives what it gives undebugged."""

import importlib.metadata

import pytest

from tests.engines.spark.apis import APIS, source_of
from tests.engines.spark.sessions import graph_of, needs_spark_4, run_undebugged, write_job
from tests.support.requirements import require

pytestmark = pytest.mark.xdist_group("spark-apis")

OVER_CONNECT = ["arrow_batched", "registered", "map_in_pandas", "apply_in_pandas", "table_pickled"]


@pytest.fixture(scope="module")
def undebugged(request, tmp_path_factory):
    require("pyspark")
    is_old = importlib.metadata.version("pyspark").startswith("3.")
    folder = tmp_path_factory.mktemp("undebugged")
    tests = (each for each in request.session.items if "undebugged" in each.fixturenames)
    chosen = {each.callspec.params["name"] for each in tests if each.path == request.path}
    names = [name for name, api in APIS.items() if name in chosen and not (is_old and api.is_new)]
    scripts = [write_job(folder / f"job_{name}.py", *source_of(name)).path for name in names]
    return dict(zip(names, run_undebugged(folder, scripts), strict=True))


def debug(debugger, spark_job, name):
    api = APIS[name]
    if api.is_new:
        needs_spark_4()
    job = spark_job(*source_of(name))
    debugger.break_at(job, "here", condition=api.condition)
    stop = debugger.run(job).stop()
    assert (stop.reason, stop.line) == ("breakpoint", job.line("here"))
    assert name in debugger.threads()[stop.thread]
    assert {"stage", "partition", "task", "attempt"} <= stop.values("Row").keys()
    assert any(name in edge for edge in graph_of(debugger)[1]), "no plan before the rows"

    output = stop.resume().finish()
    node = graph_of(debugger)[0][name]
    assert (node["kind"], (node["rowsIn"], node["rowsOut"])) == (api.kind, api.rows)
    assert "not built as" not in debugger.output("console")
    return output


@pytest.mark.parametrize("name", APIS)
def test_classic(undebugged, classic, spark_job, name):
    assert debug(classic, spark_job, name) == undebugged[name]


@pytest.mark.parametrize("name", OVER_CONNECT)
def test_connect(undebugged, connect, spark_job, name):
    assert debug(connect, spark_job, name) == undebugged[name].splitlines()[0]


def test_connect_still_sees_two_uses_of_a_udf_as_one_expression(connect, spark_job):
    job = spark_job("""
        parity = F.udf(lambda n: n % 2, "long")
        numbers.select(parity("id")).cache()
        print(numbers.select(parity("id")).storageLevel.useMemory)
        print(sorted(map(tuple, numbers.groupBy(parity("id")).agg(parity("id") + 1).collect())))
    """)
    assert connect.run(job).finish() == "True\n[(0, 1), (1, 2)]"


def test_connect_runs_foreach_batch_in_a_process_of_its_own(connect, spark_job, tmp_path):
    job = spark_job(f"""
        def store(batch, number):
            ids = sorted(each.id for each in batch.collect())
            assert ids  # @here
        numbers.write.parquet({str(tmp_path / "in")!r})
        stream = spark.readStream.schema("id long").parquet({str(tmp_path / "in")!r})
        stream.writeStream.foreachBatch(store).trigger(availableNow=True).start().awaitTermination()
    """)
    connect.break_at(job, "here")
    stop = connect.run(job).stop()
    assert (stop["ids"], stop["row.number"]) == ("[0, 1, 2, 3]", "0")
    stop.resume().finish()
