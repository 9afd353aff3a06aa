"""`why` follows the columns of UDFs that are given only values. The plan names them."""

import re

import pytest

pytestmark = pytest.mark.xdist_group("spark-columns")

UDFS = """
@F.udf("long")
def zero(*values):
    return 0

@F.udf("long")
def one(*values):
    return 1

@F.udf("struct<units: long>")
def boxed(n):
    return (0,)

@F.udf("array<long>")
def listed(n):
    return [0]

@F.pandas_udf("long")
def zeros(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
    for batch in batches:
        yield batch * 0

def with_units(batches):
    for batch in batches:
        yield batch.assign(units=0)

@F.udf("long")
def divide(*values):
    return 1 // values[0]

def divide_all(batches):
    for batch in batches:
        yield pd.DataFrame({"n": [1 // n for n in batch["units"].tolist()]})

rows = spark.range(0, 1, 1, 1)
units = rows.withColumn("units", zero("id"))
"""

ADDED = "divide failed reading column units, which zero added."

CASES = {
    "added": ('units.withColumn("other", one("id")).select("other", divide("units"))', [ADDED]),
    "in a filter": ('units.where(divide("units") > 0)', [ADDED]),
    "in another case": ('units.alias("t").select(divide("t.`units`") + 1)', [ADDED]),
    "two steps": (
        """rows.withColumn("size", one("id")).withColumn("units", zero("size"))
        .select(divide("units"))""",
        [ADDED, "zero had read column size, which one added."],
    ),
    "changed": (
        """rows.withColumn("units", one("id")).withColumn("units", zero("units"))
        .select(divide("units"))""",
        [
            "divide failed reading column units, which zero set.",
            "divide failed reading column units, which one added.",
        ],
    ),
    "nested": (
        'rows.select(divide(zero("id")))',
        ["divide failed reading column zero(id), which zero added."],
    ),
    "renamed and computed": (
        """units.withColumnRenamed("units", "n").withColumn("twice", F.col("n") * 2)
        .select(divide("twice"))""",
        ["divide failed reading column twice, which zero contributed to."],
    ),
    "past a shuffle": (
        'units.groupBy("id").agg(F.sum("units").alias("total")).select(divide("total"))',
        ["divide failed reading column total, which zero contributed to."],
    ),
    "a field": (
        'rows.withColumn("box", boxed("id")).select(divide("box.units"))',
        ["divide failed reading column box, which boxed added."],
    ),
    "exploded": (
        'rows.select(F.explode(listed("id")).alias("units")).select(divide("units"))',
        ["divide failed reading column units, which listed added."],
    ),
    "from pandas": (
        'rows.withColumn("units", zeros("id")).select(divide("units"))',
        ["divide failed reading column units, which zeros added."],
    ),
    "from a batch": (
        'rows.mapInPandas(with_units, "id long, units long").select(divide("units"))',
        ["divide failed reading column units, which with_units added."],
    ),
    "into a batch": (
        'units.mapInPandas(divide_all, "n long")',
        ["divide_all failed reading column units, which zero added."],
    ),
    "from the source": ('units.select("units", divide("id"))', []),
}


@pytest.fixture(scope="module", params=["classic", "connect"])
def api(request):
    return request.param


@pytest.fixture
def recorded(api, spark_pool):
    yield from spark_pool.lend(api, records=True)


@pytest.mark.parametrize("case", CASES)
def test_a_column_leads_to_the_udf_that_gave_it(recorded, spark_job, case):
    query, suspects = CASES[case]
    # The tests share a run, in which a UDF is known by its name.
    suffix = "_" + case.replace(" ", "_")
    own = r"\b(zeros?|one|boxed|listed|with_units|divide(_all)?)\b"
    job = spark_job(re.sub(own, rf"\1{suffix}", f"{UDFS}({query}).collect()"))
    recorded.run(job).stop()
    said = recorded.command("%why").replace(suffix, "")
    assert re.findall(r"^\d+\. (.*)", said, re.M) == suspects
    recorded.command("%return None")
    recorded.finish()


def test_a_udf_is_judged_by_the_query_that_it_failed_in(recorded, spark_job):
    job = spark_job(
        UDFS,
        """
        both = units.withColumn("size", one("id"))
        both.select("units", divide("size")).collect()
        both.select("size", divide("units")).collect()
        """,
    )
    recorded.run(job).stop()
    assert re.findall(r"^\d+\. (.*)", recorded.command("%why"), re.M) == [ADDED]
    recorded.command("%return None")
    recorded.finish()


def test_a_literal_is_not_kept_in_the_name_of_a_column(recorded, spark_job):
    job = spark_job("""
        @F.udf("long")
        def call_api(*values):
            return 1

        secret = F.lit("etavirp"[::-1])
        named = numbers.select(call_api("id", secret), F.when(call_api("id") > 0, secret))
        named.select(call_api(*(named[f"`{each}`"] for each in named.columns))).collect()
    """)
    recorded.run(job).finish()
    _, profile = recorded.profile("call_api")
    uses = [use for each in profile.columns if each.udf == "call_api" for use in each.uses]
    assert ("id", "read") in uses
    assert "private" not in str(uses)
