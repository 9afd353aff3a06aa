"""Runs every cell through real Spark, and writes what happened beside what the contract said."""

import json
import os
import pickle
import sys
from pathlib import Path

import pyspark
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.serializers import CPickleSerializer
from pyspark.sql import SparkSession, types
from pyspark.sql import functions as F

from flowdap.engines.spark import batches
from flowdap.engines.spark.contracts import contract_for
from tests.engines.spark.test_contracts import judge
from tests.engines.spark.test_contracts.cells import SHEETS, build
from tests.engines.spark.test_contracts.daemon import note

LOG = Path(os.environ["SURVEY_LOG"])
ONE_VALUE = ("BATCHED_UDF", "AGG_PANDAS_UDF", "TABLE_UDF")


def examine(contract, source, *args):
    """The value then goes on to Spark, so that a check which spoilt it would be found out."""
    value = build(source)
    batches.note_rows_due(*args)
    is_quick = bool(eval(contract.quick_test, {"value": value, "contract": contract}))
    broken = contract.check(value, args, {})
    note(source=source, is_quick=is_quick, said=broken and list(broken))
    return value


def query(spark, eval_type, declared, contract, sources):
    cells = spark.range(0, len(sources), 1, 1)

    def give(number, *args):
        return examine(contract, sources[int(number)], *args)

    def each_of(first):
        return lambda batches: (give(first(batch)) for batch in batches)

    class Table:
        def eval(self, number):
            yield give(number[0][0].as_py() if eval_type == "SQL_ARROW_UDTF" else number)

    match eval_type:
        case "SQL_BATCHED_UDF" | "SQL_ARROW_BATCHED_UDF":
            function = F.udf(lambda n: give(n), declared, useArrow="ARROW" in eval_type)
        case "SQL_SCALAR_PANDAS_UDF":
            function = F.pandas_udf(lambda column: give(column[0], column), declared)
        case "SQL_SCALAR_PANDAS_ITER_UDF":
            stream = each_of(lambda column: column[0])
            function = F.pandas_udf(stream, declared, F.PandasUDFType.SCALAR_ITER)
        case "SQL_SCALAR_ARROW_UDF":
            function = F.arrow_udf(lambda column: give(column[0].as_py(), column), declared)
        case "SQL_GROUPED_AGG_PANDAS_UDF":
            total = F.pandas_udf(lambda ids: give(ids[0]), declared, F.PandasUDFType.GROUPED_AGG)
            return cells.groupBy("id").agg(total("id")).drop("id")
        case "SQL_MAP_PANDAS_ITER_UDF":
            return cells.mapInPandas(each_of(lambda frame: frame.id[0]), declared)
        case "SQL_MAP_ARROW_ITER_UDF":
            return cells.mapInArrow(each_of(lambda batch: batch[0][0].as_py()), declared)
        case "SQL_GROUPED_MAP_PANDAS_UDF":
            return cells.groupBy("id").applyInPandas(lambda frame: give(frame.id[0]), declared)
        case "SQL_COGROUPED_MAP_PANDAS_UDF":
            groups = cells.groupBy("id").cogroup(spark.range(0, 1, 1, 1).groupBy("id"))
            return groups.applyInPandas(lambda left, right: give(left.id[0]), declared)
        case "SQL_GROUPED_MAP_ARROW_UDF":
            return cells.groupBy("id").applyInArrow(lambda t: give(t[0][0].as_py()), declared)
        case "SQL_ARROW_UDTF":
            return F.arrow_udtf(Table, returnType=declared)(cells.asTable())
        case _:
            table = F.udtf(Table, returnType=declared, useArrow="ARROW" in eval_type)
            spark.udtf.register("cell", table)
            return spark.sql(f"select t.* from range(0, {len(sources)}, 1, 1), lateral cell(id) t")
    return cells.select(function("id"))


def jvm_refuses(spark, declared):
    """Asks the JVM's own unpickler and converter, which would fail a whole query for one cell."""
    jvm = spark._jvm
    evaluate = jvm.org.apache.spark.sql.execution.python.EvaluatePython
    evaluate.registerPicklers()
    unpickler = jvm.net.razorvine.pickle.Unpickler()
    convert = evaluate.makeFromJava(
        spark._jsparkSession.parseDataType(types.ArrayType(declared).json())
    )

    def refuses(source):
        try:
            data = CPickleSerializer().dumps([declared.toInternal(build(source))])
        except Exception:
            return False  # the worker will say so
        try:
            convert.apply(unpickler.loads(data))
        except (Py4JJavaError, PySparkException):
            return True
        return False

    return refuses


def take_notes():
    entries = []
    for entry in map(json.loads, LOG.read_text().splitlines()):
        if "error" in entry:
            entries[-1] |= entry
        else:
            entries.append(entry)
    LOG.write_text("")
    return entries


def run(spark, eval_type, declared, contract, sources):
    try:
        rows = query(spark, eval_type, declared, contract, sources).collect()
    except Exception as error:
        if len(sources) > 1:
            raise
        note(error=str(error)[:300])
        rows = []
    is_column = not any(each in eval_type for each in ("MAP", "TABLE", "UDTF"))
    results = iter([row[0] for row in rows] if is_column else rows)
    for entry in take_notes():
        sent = build(entry["source"])
        if "error" in entry:
            real, got = judge.REJECTED, entry.pop("error")
        elif eval_type.endswith(ONE_VALUE):
            real = judge.fate(sent, got := next(results))
        else:
            real = judge.fate_of_batch(sent, got := [next(results) for _ in range(len(sent))])
        yield entry | {"real": real, "got": repr(got)[:200]}
    assert not list(results), "results and cells are out of step"


def survey(spark, sheet, declared, sources):
    contract = contract_for(sheet.eval_type, declared, lambda key: spark.conf.get(key, None))
    assert {pickle.loads(pickle.dumps(contract))} == {contract}
    if sheet.eval_type in ("SQL_BATCHED_UDF", "SQL_TABLE_UDF"):
        refused = list(filter(jvm_refuses(spark, declared), sources))
        for source in refused:
            examine(contract, source)
        yield from (entry | {"real": judge.REJECTED, "got": "JVM"} for entry in take_notes())
        sources = [each for each in sources if each not in refused]
    for some in [[each] for each in sources] if sheet.is_one_by_one else [sources]:
        yield from run(spark, sheet.eval_type, declared, contract, some)


def main(output, *names):
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .config("spark.python.daemon.module", note.__module__)
        .config("spark.sql.adaptive.enabled", "false")
        .config("spark.sql.codegen.wholeStage", "false")
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.execution.arrow.maxRecordsPerBatch", "1")
        .getOrCreate()
    )
    found = {}
    for name in names or SHEETS:
        sheet = SHEETS[name]
        if sheet.needs_spark_4 and pyspark.__version__.startswith("3."):
            continue
        for key, value in sheet.settings:
            spark.conf.set(key, value)
        found[name] = [
            entry | {"declared": declared}
            for declared, sources in sheet.cells.items()
            for entry in survey(spark, sheet, types._parse_datatype_string(declared), sources)
        ]
        for key, _ in sheet.settings:
            spark.conf.unset(key)
    Path(output).write_text(json.dumps(found))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
