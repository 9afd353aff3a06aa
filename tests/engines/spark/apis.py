"""A small job for each of Spark's ways to run a function. Each function is named for its job."""

from typing import NamedTuple


class Api(NamedTuple):
    source: str
    """Defines `NAME`, with a line `@here`, and gives `frame` or `result`."""
    condition: str
    """True just once at that line."""
    kind: str
    rows: tuple[int, int]
    """In and out."""
    is_new: bool = False
    """Spark 3.5 does not have it."""


def _row(decorator, use="numbers.select(NAME('id'))"):
    source = f"{decorator}\ndef NAME(n):\n    return n * 2  # @here\nframe = {use}\n"
    return Api(source, "row == 3", "udf", (4, 4))


def _table(arrow):
    source = f"""
        @F.udtf(returnType="n long", useArrow={arrow})
        class NAME:
            def __init__(self):
                self.total = 0
            def eval(self, n):
                self.total += n
                yield n,  # @here
                yield -n,
            def terminate(self):
                yield self.total,
        spark.udtf.register("NAME", NAME)
        frame = spark.sql("select t.n from range(0, 4, 1, 1), lateral NAME(id) t")
    """
    return Api(source, "row == 3 and self.total == 6", "udtf", (4, 8))


def _rdd(kind, function, use, condition, rows):
    head, body = function.split(": ", 1)
    source = f"def NAME({head}):\n    {body}  # @here\n"
    source += f"rdd = spark.sparkContext.parallelize([0, 1, 2, 3], 2)\nresult = {use}\n"
    return Api(source, condition, kind, rows)


FRAMES = {
    "pickled": _row("@F.udf('long', useArrow=False)"),
    "arrow_batched": _row("@F.udf('long', useArrow=True)"),
    "registered": _row(
        "", "spark.udf.register('NAME', NAME, 'long') and numbers.selectExpr('NAME(id)')"
    ),
    "named_arguments": _row("@F.udf('long')", "numbers.select(NAME(n='id'))")._replace(is_new=True),
    "pandas_scalar": Api(
        """
        @F.pandas_udf("long")
        def NAME(a: pd.Series, b: pd.Series) -> pd.Series:
            return a + b  # @here
        frame = pairs.select(NAME("id", "k"))
        """,
        "row.a.max() == 3",
        "pandas_udf",
        (4, 4),
    ),
    "pandas_iterator": Api(
        """
        @F.pandas_udf("long")
        def NAME(batches: Iterator[Tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
            for a, b in batches:
                yield a + b  # @here
        frame = pairs.select(NAME("id", "k"))
        """,
        "row[0].max() == 3",
        "pandas_udf",
        (4, 4),
    ),
    "pandas_aggregate": Api(
        """
        @F.pandas_udf("double")
        def NAME(ids: pd.Series) -> float:
            return ids.mean()  # @here
        frame = pairs.groupBy("k").agg(NAME("id"))
        """,
        "row.max() == 3",
        "pandas_udf",
        (4, 2),
    ),
    "pandas_window": Api(
        """
        @F.pandas_udf("double")
        def NAME(ids: pd.Series) -> float:
            return ids.mean()  # @here
        frame = pairs.select(NAME("id").over(Window.partitionBy("k")))
        """,
        "row.max() == 3",
        "pandas_udf",
        (4, 2),
    ),
    "arrow_scalar": Api(
        """
        @F.arrow_udf("long")
        def NAME(ids: pa.Array) -> pa.Array:
            return pc.negate(ids)  # @here
        frame = numbers.select(NAME("id"))
        """,
        "3 in row.to_pylist()",
        "arrow_udf",
        (4, 4),
        is_new=True,
    ),
    "arrow_iterator": Api(
        """
        @F.arrow_udf("long")
        def NAME(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
            for ids in batches:
                yield pc.negate(ids)  # @here
        frame = numbers.select(NAME("id"))
        """,
        "3 in row.to_pylist()",
        "arrow_udf",
        (4, 4),
        is_new=True,
    ),
    "arrow_aggregate": Api(
        """
        @F.arrow_udf("long")
        def NAME(batches: Iterator[pa.Array]) -> int:
            total = 0
            for ids in batches:
                total += sum(ids.to_pylist())  # @here
            return total
        frame = pairs.groupBy("k").agg(NAME("id"))
        """,
        "3 in row.to_pylist()",
        "arrow_udf",
        (4, 2),
        is_new=True,
    ),
    "map_in_pandas": Api(
        """
        def evens(frames):
            for each in frames:
                yield each[each.id % 2 == 0]  # @here
        def NAME(frames):
            return evens(frames)
        frame = numbers.mapInPandas(NAME, "id long")
        """,
        "row.id.max() == 3",
        "mapInPandas",
        (4, 2),
    ),
    "map_in_arrow": Api(
        """
        def NAME(batches):
            for each in batches:
                yield each.slice(1)  # @here
        frame = numbers.mapInArrow(NAME, "id long")
        """,
        "3 in row['id'].to_pylist()",
        "mapInArrow",
        (4, 2),
    ),
    "apply_in_pandas": Api(
        """
        def NAME(key, group=None):
            return pd.DataFrame({"k": key, "n": [len(group)]})  # @here
        frame = pairs.groupBy("k").applyInPandas(NAME, "k long, n long")
        """,
        "row.key == (1,)",
        "applyInPandas",
        (4, 2),
    ),
    "apply_to_frames": Api(
        """
        def NAME(key: Tuple[int], frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            for each in frames:
                yield each.nlargest(1, "id")  # @here
        frame = pairs.groupBy("k").applyInPandas(NAME, "k long, id long")
        """,
        "key == (1,) and len(row) == 2",
        "applyInPandas",
        (4, 2),
        is_new=True,
    ),
    "apply_in_arrow": Api(
        """
        def NAME(group):
            return group.sort_by("id").slice(1)  # @here
        frame = pairs.groupBy("k").applyInArrow(NAME, "k long, id long")
        """,
        "3 in row['id'].to_pylist()",
        "applyInArrow",
        (4, 2),
        is_new=True,
    ),
    "cogroup_in_pandas": Api(
        """
        def NAME(left, right):
            return left.merge(right)  # @here
        others = spark.range(1, 3).selectExpr("id % 2 as k", "id").groupBy("k")
        frame = pairs.groupBy("k").cogroup(others).applyInPandas(NAME, "k long, id long")
        """,
        "row.left.id.max() == 3",
        "applyInPandas",
        (6, 2),
    ),
    "cogroup_in_arrow": Api(
        """
        def NAME(key, left, right):
            return right  # @here
        others = spark.range(1, 3).selectExpr("id % 2 as k", "id").groupBy("k")
        frame = pairs.groupBy("k").cogroup(others).applyInArrow(NAME, "k long, id long")
        """,
        "row.key[0].as_py() == 1",
        "applyInArrow",
        (6, 2),
        is_new=True,
    ),
    "table_pickled": _table(False),
    "table_arrow": _table(True),
    "table_analyzed": Api(
        """
        from pyspark.sql.types import StructType
        from pyspark.sql.udtf import AnalyzeResult, SkipRestOfInputTableException

        @F.udtf
        class NAME:
            @staticmethod
            def analyze(table):
                return AnalyzeResult(StructType().add("n", "long"), withSinglePartition=True)
            def __init__(self, analyzed):
                self.left = 2
            def eval(self, record):
                if not self.left:
                    raise SkipRestOfInputTableException
                self.left -= 1
                return [(self.left,)]  # @here
        spark.udtf.register("NAME", NAME)
        frame = spark.sql("select * from NAME(table(select id from range(0, 4, 1, 1)))")
        """,
        "row.id == 1",
        "udtf",
        (3, 2),
        is_new=True,
    ),
    "table_of_batches": Api(
        """
        @F.arrow_udtf(returnType="id long")
        class NAME:
            def eval(self, batch):
                yield pa.table({"id": batch["id"]}).slice(1)  # @here
        frame = NAME(numbers.asTable())
        """,
        "3 in row['id'].to_pylist()",
        "udtf",
        (4, 2),
        is_new=True,
    ),
}

_KEYED = "rdd.keyBy(bool)"
RDDS = {
    "rdd_map": _rdd("map", "n: return -n", "rdd.map(f=NAME).collect()", "row == 3", (4, 4)),
    "rdd_filter": _rdd("filter", "n: return n % 2", "rdd.filter(NAME).collect()", "n == 3", (4, 2)),
    "rdd_flat": _rdd("flatMap", "n: return [n] * n", "rdd.flatMap(NAME).sum()", "n == 3", (4, 6)),
    "rdd_values": _rdd(
        "mapValues", "n: return -n", f"{_KEYED}.mapValues(NAME).collect()", "row == 3", (4, 4)
    ),
    "rdd_each": _rdd("foreach", "n: pass", "rdd.foreach(NAME)", "row == 3", (4, 4)),
    "rdd_partitions": _rdd(
        "mapPartitions",
        "rows: total = sum(rows)\n    return [total]",
        "rdd.mapPartitions(NAME).mapPartitions(lambda given: [repr(given)]).collect()",
        "total == 5 and row == 3",
        (4, 2),
    ),
    "rdd_indexed": _rdd(
        "mapPartitionsWithIndex",
        "index, rows: for n in rows:\n        yield index, n",
        "rdd.mapPartitionsWithIndex(NAME).collect()",
        "row == 3",
        (4, 4),
    ),
    "rdd_each_partition": _rdd(
        "foreachPartition",
        "rows: for n in rows:\n        pass",
        "rdd.foreachPartition(NAME)",
        "row == 3",
        (4, 0),
    ),
    "rdd_reduce": _rdd("reduce", "a, b: return a + b", "rdd.reduce(NAME)", "row == (2, 3)", (3, 3)),
    "rdd_by_key": _rdd(
        "reduceByKey",
        "a, b: return a + b",
        f"sorted({_KEYED}.reduceByKey(NAME).collect())",
        "row == (2, 3)",
        (2, 2),
    ),
    "rdd_group": _rdd(
        "groupBy", "n: return n % 2", "rdd.groupBy(NAME).mapValues(len).count()", "n == 3", (4, 4)
    ),
}

APIS = FRAMES | RDDS

_SHOW_FRAME = r"""
import re
print(sorted(frame.collect()), frame.schema.simpleString())
if "connect" not in type(frame).__module__:
    plan = frame._jdf.queryExecution().sparkPlan().toString()
    print(re.sub(r"(#|plan_id=)\d+", "#", plan))
"""


def source_of(name):
    """Parts of a job, which prints its result and, from its second line on, its plan."""
    ending = _SHOW_FRAME if name in FRAMES else "print(result)"
    return APIS[name].source.replace("NAME", name), ending
