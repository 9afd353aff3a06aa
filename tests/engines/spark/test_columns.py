"""`why` follows the columns of UDFs that are given only values. The plan names them."""

import itertools
import re
import textwrap

import pytest

pytestmark = pytest.mark.xdist_group("spark-columns")

NUMBERS = itertools.count(1000)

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
ones = rows.withColumn("units", one("id"))
plain = rows.select(F.col("id").alias("units"))
"""

ADDED = "divide failed reading column units, which zero added."

CASES = {
    "added": ('units.withColumn("other", one("id")).select("other", divide("units"))', [ADDED]),
    "in a filter": ('units.where(divide("units") > 0)', [ADDED]),
    "in another case": ('units.alias("t").select(divide("T.`UNITS`") + 1)', [ADDED]),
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
            "zero had read column units, which one added.",
        ],
    ),
    "nested": (
        'rows.select(divide(zero("id")))',
        ["divide failed reading column zero(...), which zero added."],
    ),
    "named like an expression": (
        'rows.withColumn("price (usd)", zero("id")).select(divide("price (usd)"))',
        ["divide failed reading column zero(...), which zero added."],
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
    "overwritten": (
        """ones.where(one("units") > 0).withColumn("units", zero("id")).select(divide("units"))""",
        [ADDED],
    ),
    "cast": (
        'units.select(F.col("units").cast("int")).select(F.col("units").alias("n")).select(divide("n"))',
        ["divide failed reading column n, which zero contributed to."],
    ),
    "counted": (
        'ones.where("units > 0").agg((F.count("*") - 1).alias("n")).select(divide("n"))',
        [],
    ),
    "after a star": ('plain.alias("a").join(ones).select("a.*").select(divide("units"))', []),
    "after a drop": ('plain.join(ones).drop(ones["units"]).select(divide("units"))', []),
    "after a semi join": ('plain.join(ones, how="semi").select(divide("units"))', []),
    "after a difference": ('plain.exceptAll(ones.select("units")).select(divide("units"))', []),
    "a field of the same name": (
        """rows.select(F.struct(F.col("id").alias("units")).alias("box"), one("id").alias("units"))
        .select("units", divide("box.units"))""",
        [],
    ),
    "on a side of a join": (
        """units.join(other := rows.select(one("id").alias("units")))
        .select(other["units"], divide(units["units"]))""",
        [ADDED],
    ),
    "in a union": (
        'rows.select(F.lit(1).alias("units")).union(units.select("units")).select(divide("units"))',
        [ADDED],
    ),
    "in a window": (
        """units.withColumn("least", F.min("units").over(Window.partitionBy("id")))
        .select(divide("least"))""",
        ["divide failed reading column least, which zero contributed to."],
    ),
    "cached": (
        """units.limit(units.cache().count()).withColumn("twice", F.col("units") * 2)
        .select(divide("twice"))""",
        ["divide failed reading column twice, which zero contributed to."],
    ),
    "in a wide table": (
        """units.select("*", *((F.col("id") + n).alias(f"c{n}") for n in range(1100)))
        .select(*(f"c{n}" for n in range(1100)), divide("units"))""",
        [ADDED],
    ),
    "in sql": (
        """spark.udf.register("zero", zero) and spark.udf.register("divide", divide) and spark.sql(
        "with a as (select zero(id) n from range(1)), b as (select n * 2 twice from a) "
        "select divide(twice) from b")""",
        ["divide failed reading column twice, which zero contributed to."],
    ),
    "unpivoted": (
        'units.unpivot("id", "units", "what", "n").select(divide("n"))',
        ["divide failed reading column n, which zero contributed to."],
    ),
}
NOT_UNDER_CONNECT = ("in sql", "unpivoted")


@pytest.fixture(scope="module", params=["classic", "connect"])
def api(request):
    return request.param


@pytest.fixture
def recorded(api, spark_pool):
    yield from spark_pool.lend(api, records=True)


@pytest.fixture
def suspects_in(recorded, spark_job):
    def run(source):
        suffix = f"_{next(NUMBERS)}"  # the tests share a run, in which a UDF is known by its name
        own = r"\b(zeros?|one|boxed|listed|with_units|divide(_all)?)\b"
        recorded.run(spark_job(re.sub(own, rf"\1{suffix}", UDFS + textwrap.dedent(source)))).stop()
        said = recorded.command("%why").replace(suffix, "")
        recorded.command("%return None")
        recorded.finish()
        suspects = re.findall(r"^\d+\. (.*)", said, re.M)
        assert suspects or "No evidence" in said
        return suspects

    return run


@pytest.mark.parametrize("case", CASES)
def test_a_column_leads_to_the_udf_that_gave_it(suspects_in, api, case):
    query, suspects = CASES[case]
    is_followed = api == "classic" or case not in NOT_UNDER_CONNECT
    assert suspects_in(f"({query}).collect()") == (suspects if is_followed else [])


@pytest.mark.parametrize(
    ("second", "suspects"),
    [
        ('units.select(divide("units")).collect()', [ADDED]),
        ('spark.sql("cache table kept as select divide(units) from units")', []),
    ],
    ids=["seen", "unseen"],
)
def test_a_udf_is_judged_only_by_the_query_that_it_failed_in(suspects_in, second, suspects):
    assert suspects == suspects_in(f"""
        units.createOrReplaceTempView("units")
        divide = spark.udf.register("divide", divide)
        ones.select(divide("units")).collect()
        {second}
    """)


def test_no_literal_or_value_is_kept_as_the_name_of_a_column(recorded, spark_job):
    job = spark_job("""
        @F.udf("long")
        def call_api(*values):
            return 1

        secret = F.lit("etavirp"[::-1])
        called = numbers.select("id", secret.alias("who"), call_api("id").alias("answer"))
        for table in (
            called.select(secret, call_api("answer", secret), F.when(F.col("answer") > 0, secret)),
            called.groupBy("id").pivot("who").agg(F.first("answer")).select("id"),
            called.groupBy("id").pivot("who").count(),
            called.select(F.col("answer").cast("string").like("etavirp"[::-1])),
            numbers.select(secret).mapInPandas(lambda rows: rows, numbers.select(secret).schema),
            numbers.select(secret).union(called.select(F.col("answer").cast("string"))),
        ):
            table.select(call_api(F.struct("*"), *(f"`{e}`" for e in table.columns))).collect()
    """)
    recorded.run(job).finish()
    _, profile = recorded.profile("call_api")
    uses = [use for each in profile.columns if each.udf == "call_api" for use in each.uses]
    assert ("answer", "read", ["call_api"]) in uses
    assert "private" not in str([profile.columns, profile.touches])
