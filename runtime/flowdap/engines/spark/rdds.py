"""The functions that the user gives to an RDD's methods. Spark's own are left alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flowdap import origins, udfs
from flowdap.engines.spark import lineage
from flowdap.engines.spark.internals import FITTING, is_debugged, module_of, probing
from flowdap.engines.spark.standins import StandIn, stand_in

Traits = dict[str, Any]

_ROW: Traits = {}
_FILTER: Traits = {"count_output": bool}
_FLAT: Traits = {"iterates": True, "skip": udfs.nothing}
_PARTITION: Traits = {"draws": True, "iterates": True, "skip": None}
_TOTAL: Traits = {"accumulates": True, "skip": udfs.total_so_far}
_NEEDED: Traits = {"skip": None}  # a key, a first total, or the totals of many rows

# Each method's leading parameters. A `partitionFunc` is not here: Spark compares those by identity
# to decide whether to shuffle.
_METHODS: dict[str, dict[str, Traits | None]] = {
    "RDD.map": {"f": _ROW},
    "RDD.mapValues": {"f": _ROW},
    "RDD.foreach": {"f": _ROW},
    "RDD.filter": {"f": _FILTER},
    "RDD.flatMap": {"f": _FLAT},
    "RDD.flatMapValues": {"f": _FLAT},
    "RDD.mapPartitions": {"f": _PARTITION},
    "RDD.mapPartitionsWithIndex": {"f": _PARTITION},
    "RDD.foreachPartition": {"f": _PARTITION},
    "RDDBarrier.mapPartitions": {"f": _PARTITION},
    "RDDBarrier.mapPartitionsWithIndex": {"f": _PARTITION},
    "RDD.reduce": {"f": _TOTAL},
    "RDD.treeReduce": {"f": _TOTAL},
    "RDD.reduceByKey": {"func": _TOTAL},
    "RDD.reduceByKeyLocally": {"func": _TOTAL},
    "RDD.fold": {"zeroValue": None, "op": _TOTAL},
    "RDD.foldByKey": {"zeroValue": None, "func": _TOTAL},
    "RDD.aggregate": {"zeroValue": None, "seqOp": _TOTAL, "combOp": _NEEDED},
    "RDD.treeAggregate": {"zeroValue": None, "seqOp": _TOTAL, "combOp": _NEEDED},
    "RDD.aggregateByKey": {"zeroValue": None, "seqFunc": _TOTAL, "combFunc": _NEEDED},
    "RDD.combineByKey": {
        "createCombiner": _NEEDED,
        "mergeValue": _TOTAL,
        "mergeCombiners": _NEEDED,
    },
    "RDD.keyBy": {"f": _NEEDED},
    "RDD.groupBy": {"f": _NEEDED},
    "RDD.sortBy": {"keyfunc": _NEEDED},
    "RDD.sortByKey": {"ascending": None, "numPartitions": None, "keyfunc": _NEEDED},
    "RDD.repartitionAndSortWithinPartitions": {
        "numPartitions": None,
        "partitionFunc": None,
        "ascending": None,
        "keyfunc": _NEEDED,
    },
    "RDD.max": {"key": _NEEDED},
    "RDD.min": {"key": _NEEDED},
    "RDD.top": {"num": None, "key": _NEEDED},
    "RDD.takeOrdered": {"num": None, "key": _NEEDED},
}


def install() -> None:
    module = module_of("pyspark.core.rdd", "pyspark.rdd")
    FITTING.around(module, "_wrap_function", _ship, takes="sc func")
    for path, parameters in _METHODS.items():
        FITTING.around(module, path, partial(_apply, path), takes=" ".join(["self", *parameters]))
    lineage.install(module)


def _ship(original: Callable[..., object], sc: Any, *args: Any, **kwargs: Any) -> object:
    ships = False
    with probing():
        ships = is_debugged(sc)
    if not ships:
        return original(sc, *args, **kwargs)
    with udfs.shipping():
        return original(sc, *args, **kwargs)


def _apply(
    path: str, original: Callable[..., object], self: Any, /, *args: Any, **kwargs: Any
) -> object:
    owner, method = path.split(".")
    given = list(args)
    steps: lineage.Steps = ()
    with probing():
        rdd = self if owner == "RDD" else self.rdd
        names = []
        for index, (parameter, traits) in enumerate(_METHODS[path].items()):
            holder: Any = given if index < len(given) else kwargs
            key = index if holder is given else parameter
            function: Any = given[index] if holder is given else kwargs.get(parameter)
            if traits is not None and _is_users(function) and is_debugged(rdd.ctx):
                holder[key] = stand_in(function, None, kind=method, **traits)
                names.append(holder[key].name)
        if names:
            steps = lineage.report(rdd, names)
    result = original(self, *given, **kwargs)
    if steps:
        with probing():
            lineage.mark(result, rdd, steps)
    return result


def _is_users(function: Any) -> bool:
    if not callable(function) or isinstance(function, StandIn):  # one method calls another
        return False
    return origins.is_users_function(function)
