"""The graph of an RDD job. The JVM sees a whole pipeline as one step, so it is kept in Python."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from flowdap import udfs
from flowdap.engines.spark.internals import FITTING, probing
from flowdap.wire.messages import Operator

Steps = tuple[Operator, ...]
"""What leads to an RDD, back to the nearest UDFs. The last step gives its rows."""

_STEPS = "_flowdap_steps"
_MOST_STEPS = 100  # a loop may shuffle for ever

# Joins, sorts and groupings come down to these. Their results have no `prev`.
_LABELS = {
    "RDD.partitionBy": "shuffle",
    "RDD.coalesce": "coalesce",
    "RDD.union": "union",
    "RDD.zip": "zip",
    "RDD.cartesian": "cartesian",
}


def install(module: str) -> None:
    for path, label in _LABELS.items():
        FITTING.around(module, path, partial(_combine, label), takes="self")


def report(rdd: Any, names: Sequence[str]) -> Steps:
    """These UDFs are to be applied to the RDD, in turn. Returns the steps of the result."""
    steps = list(_steps_of(rdd))
    for name in dict.fromkeys(names):
        steps.append(Operator(name, [len(steps) - 1], is_udf=True))
    udfs.report_plan(steps)
    return (Operator(steps[-1].label, is_udf=True),)


def mark(result: object, source: object, steps: Steps) -> None:
    if _is_rdd(result) and result is not source:
        vars(result)[_STEPS] = steps


def _combine(
    label: str, original: Callable[..., object], self: Any, /, *args: Any, **kwargs: Any
) -> object:
    result = original(self, *args, **kwargs)
    with probing():
        steps: list[Operator] = []
        inputs = []
        for each in filter(_is_rdd, (self, *args, *kwargs.values())):
            start = len(steps)
            steps += [s.replace(inputs=[start + i for i in s.inputs]) for s in _steps_of(each)]
            inputs.append(len(steps) - 1)
        is_short = len(steps) < _MOST_STEPS
        mark(result, self, (*steps, Operator(label, inputs)) if is_short else (Operator(label),))
    return result


def _steps_of(rdd: Any) -> Steps:
    while _STEPS not in vars(rdd) and "prev" in vars(rdd):
        rdd = rdd.prev
    steps: Steps = vars(rdd).get(_STEPS) or (Operator("RDD", key=str(rdd.id())),)
    return steps


def _is_rdd(value: object) -> bool:
    return isinstance(value, sys.modules["pyspark"].RDD)
