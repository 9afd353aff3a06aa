"""Reads a classic DataFrame's physical plan out of the JVM."""

import sys
from functools import cache
from typing import Any

from flowdap import udfs
from flowdap.wire.messages import Operator

_WRAPPERS = ("WholeStageCodegen", "InputAdapter", "ColumnarToRow", "RowToColumnar")
_PYTHON_WORDS = ("Python", "Pandas", "Arrow")
_PYTHON_CALLS = ("PythonUDF", "PythonUDAF", "PythonUDTF")
_MOST_STEPS = 300  # each takes a few calls to the JVM

_names: dict[int, str] = {}
"""By the identity of the JVM's function, since Spark calls every lambda `<lambda>`."""
_reported: set[int] = set()


def note_name(function: Any, name: str) -> None:
    _names[_identity(function)] = name


def has_udfs(frame: Any) -> bool:
    return bool(_names) and _may_call_python(frame._jdf.queryExecution().analyzed())


def report(frame: Any, runs_own_plan: bool) -> None:
    dataset = frame._jdf
    analyzed = dataset.queryExecution().analyzed()
    if analyzed.isStreaming() or (key := analyzed.semanticHash()) in _reported:
        return
    if not runs_own_plan:
        # To plan a scan, these sources run code of their own, which may be the user's.
        if any(
            leaf.nodeName() == "DataSourceV2Relation" for leaf in _all(analyzed.collectLeaves())
        ):
            return
        # A DataFrame keeps its first plan, and would then ignore a later `cache()` or setting.
        dataset = dataset.alias("flowdap")
    _reported.add(key)
    reading = _Reading()
    reading.add_node(dataset.queryExecution().executedPlan())
    udfs.report_plan(reading.steps)


class _Reading:
    """Each method returns the positions of the steps that give its subject's rows."""

    def __init__(self) -> None:
        self.steps: list[Operator] = []
        self._nodes = 0

    def add_node(self, node: Any) -> list[int]:
        self._nodes += 1
        if self._nodes > _MOST_STEPS:
            return []
        label: str = node.nodeName().strip()
        if label == "AdaptiveSparkPlan":
            return self.add_node(node.initialPlan())
        children = _all(node.children())
        if not children and node.getClass().getSimpleName() == "InMemoryTableScanExec":
            children = [node.relation().cachedPlan()]
        inputs = []
        for child in children:
            inputs += self.add_node(child)
        if label.startswith(_WRAPPERS):
            return inputs
        is_python = any(word in label for word in _PYTHON_WORDS)
        if is_python and (calls := self._add_calls(node.expressions(), inputs)):
            return calls
        columns = "" if children else node.schema().simpleString()  # tells sources apart
        return self._add(Operator(label, inputs, key=columns))

    def _add_calls(self, expressions: Any, inputs: list[int]) -> list[int]:
        calls = []
        for each in filter(_may_call_python, _all(expressions)):
            inner = self._add_calls(each.children(), inputs)
            name = each.nodeName() in _PYTHON_CALLS and _names.get(_identity(each.func()))
            calls += self._add(Operator(name, inner or inputs, is_udf=True)) if name else inner
        return calls

    def _add(self, step: Operator) -> list[int]:
        self.steps.append(step)
        return [len(self.steps) - 1]


def _all(sequence: Any) -> list[Any]:
    return [sequence.apply(index) for index in range(sequence.size())]


def _may_call_python(tree: Any) -> bool:
    return any(map(tree.containsPattern, _python_patterns(_jvm())))


def _identity(value: Any) -> int:
    return int(_jvm().java.lang.System.identityHashCode(value))


@cache
def _python_patterns(jvm: Any) -> tuple[object, ...]:
    patterns = getattr(jvm, "org.apache.spark.sql.catalyst.trees.TreePattern")
    return patterns.PYTHON_UDF(), patterns.GENERATOR()  # a UDTF is marked only as the second


def _jvm() -> Any:
    return sys.modules["pyspark"].SparkContext._jvm
