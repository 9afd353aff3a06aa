"""What each engine's API looks like in source: what makes its objects, and what takes a UDF.

An object is known by its sort, such as `pool`. Only a method of a known sort takes a UDF, which
is why pandas' `Series.map` does not.
"""

import re
from typing import NamedTuple


class Slot(NamedTuple):
    """The parameter that takes a UDF."""

    position: int = 0
    keywords: tuple[str, ...] = ("f", "fn", "func", "function")


_FIRST, _SECOND = (Slot(0),), (Slot(1),)

_MAKERS = {
    "pool": r"multiprocessing\.(.*\.)?(Thread)?Pool",
    "context": r"multiprocessing\.get_context",
    "executor": r"concurrent\.futures\.(.*\.)?(ProcessPool|ThreadPool)?Executor",
    "loop": r"asyncio\.(get_running_loop|get_event_loop|new_event_loop)",
    "workflow": r"flowdap\.(.*\.)?Workflow",
    "stream": r"flowdap\.(.*\.)?Stream",
    "spark": r"pyspark\.sql\.(.*\.)?(SparkSession|DataFrame|GroupedData)(\..*)?",
    "spark context": r"pyspark\.(.*\.)?SparkContext(\.getOrCreate)?",
    "rdd": r"pyspark\.(.*\.)?RDD",
    "ray data": r"ray\.data\.(read_\w+|from_\w+|range\w*|(.*\.)?Dataset)",
    "dask bag": r"dask\.bag\.(read_\w+|from_\w+|range|concat|zip|(.*\.)?Bag)",
    "dask frame": r"dask\.dataframe\.(read_\w+|from_\w+|concat|merge|DataFrame|Series)"
    r"|dask\.datasets\.timeseries",
    "dask client": r"(dask\.)?distributed\.(.*\.)?(Client|get_client)",
    "dask cluster": r"(dask\.)?distributed\.(.*\.)?LocalCluster",
}

_WRAPPERS = (
    r"pyspark\.sql\.(.*\.)?(udf|pandas_udf|arrow_udf|udtf|arrow_udtf)"
    r"|ray\.remote"
    r"|dask\.(delayed\.)?delayed"
    r"|joblib\.(parallel\.)?delayed"
    r"|dask\.(dataframe|bag)\.(map|map_partitions|map_overlap)"
)

GIVEN_BY_NOTEBOOKS = {"spark": "spark", "sc": "spark context"}
"""Spark's shells and hosted notebooks bind these names themselves."""

_FLUENT = {
    "stream": "collect sink node",
    "spark": "collect toPandas toArrow first head take tail toLocalIterator columns schema",
    "spark context": "broadcast accumulator",
    "rdd": "collect collectAsMap take first reduce fold aggregate top toLocalIterator",
    "ray data": "take take_all take_batch to_pandas iter_rows iter_batches to_arrow_refs",
    "dask bag": "compute take",
    "dask frame": "compute head tail columns dtypes",
}
"""Whatever is had from these sorts is of the same sort, but through the members listed."""

_TURNS_INTO = {
    ("context", "Pool"): "pool",
    ("workflow", "source"): "stream",
    ("spark", "sparkContext"): "spark context",
    ("spark", "rdd"): "rdd",
    ("spark", "udf"): "spark registry",
    ("spark", "udtf"): "spark registry",
    ("rdd", "toDF"): "spark",
    ("dask bag", "to_dataframe"): "dask frame",
    ("dask frame", "to_bag"): "dask bag",
    ("dask cluster", "get_client"): "dask client",
    ("dask client", "get_executor"): "executor",
}


def _take(methods: str, slots: tuple[Slot, ...] = _FIRST) -> dict[str, tuple[Slot, ...]]:
    return dict.fromkeys(methods.split(), slots)


_ONLY_ON_FRAMES = _take(
    "mapInPandas mapInArrow applyInPandas applyInArrow applyInPandasWithState foreachBatch "
    "foreachPartition"
)
_ONLY_ON_RDDS = _take(
    "flatMap mapPartitions mapPartitionsWithIndex mapValues flatMapValues reduceByKey keyBy"
)
_TAKERS = {
    "pool": _take("map map_async imap imap_unordered apply apply_async starmap starmap_async"),
    "executor": _take("submit map"),
    "loop": _take("run_in_executor", _SECOND),
    "stream": {
        **_take("map filter flat_map map_batches sink"),
        "join": (Slot(1, ("key",)), Slot(2, ("other_key",))),
        "reduce_by": (Slot(0, ("key",)), Slot(1)),
    },
    "spark": _ONLY_ON_FRAMES | _take("foreach"),
    "spark registry": _take("register", _SECOND),
    "rdd": {
        **_ONLY_ON_RDDS,
        **_take("map filter foreach foreachPartition reduce treeReduce groupBy"),
        **_take("reduceByKeyLocally"),
        **_take("max min", (Slot(0, ("key",)),)),
        **_take("top takeOrdered", (Slot(1, ("key",)),)),
        **_take("sortByKey", (Slot(2, ("keyfunc",)),)),
        **_take("repartitionAndSortWithinPartitions", (Slot(3, ("keyfunc",)),)),
        **_take("sortBy", (Slot(0, ("keyfunc",)),)),
        **_take("fold foldByKey", (Slot(1, ("op", "func")),)),
        **_take(
            "aggregate aggregateByKey treeAggregate",
            (Slot(1, ("seqOp", "seqFunc")), Slot(2, ("combOp", "combFunc"))),
        ),
        "combineByKey": (
            Slot(0, ("createCombiner",)),
            Slot(1, ("mergeValue",)),
            Slot(2, ("mergeCombiners",)),
        ),
    },
    "ray data": _take("map map_batches flat_map filter map_groups") | _take("add_column", _SECOND),
    "dask bag": {
        **_take("map starmap map_partitions"),
        **_take("filter remove distinct accumulate", (Slot(0, ("predicate", "key", "binop")),)),
        "reduction": (Slot(0, ("perpartition",)), Slot(1, ("aggregate",))),
        "fold": (Slot(0, ("binop",)), Slot(1, ("combine",))),
        "foldby": (Slot(0, ("key",)), Slot(1, ("binop",)), Slot(3, ("combine",))),
    },
    "dask frame": _take("map_partitions map_overlap apply") | _take("map", (Slot(0, ("arg",)),)),
    "dask client": _take("submit map"),
}


def sort_made_by(dotted: str) -> str | None:
    return next((sort for sort, names in _MAKERS.items() if re.fullmatch(names, dotted)), None)


def is_wrapper(dotted: str) -> bool:
    """Whether it takes a UDF as its first argument, or decorates one."""
    return re.fullmatch(_WRAPPERS, dotted) is not None


def takes_type_first(dotted: str) -> bool:
    """As in `@udf("int")`. Any other wrapper's first argument is the function."""
    return dotted.startswith("pyspark.")


def makes_actors(dotted: str) -> bool:
    """Each method of an actor is a UDF."""
    return dotted == "ray.remote"


def sort_of_member(sort: str | None, member: str) -> str | None:
    """Of the attribute, or of what the method returns."""
    if sort is None:
        return "rdd" if member == "rdd" or member in _ONLY_ON_RDDS else None
    if (sort, member) in _TURNS_INTO:
        return _TURNS_INTO[sort, member]
    if sort not in _FLUENT or member in _FLUENT[sort].split():
        return None
    return "rdd" if sort == "spark context" and member != "getOrCreate" else sort


def slots_of(sort: str | None, method: str) -> tuple[Slot, ...]:
    """Some names are Spark's alone, and need no known object."""
    takers = _ONLY_ON_FRAMES | _ONLY_ON_RDDS if sort is None else _TAKERS.get(sort, {})
    return takers.get(method, ())
