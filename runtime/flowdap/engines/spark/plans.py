"""Reads a classic DataFrame's plans out of the JVM, where each call is a round trip."""

import itertools
import sys
from functools import cache
from typing import Any

from flowdap import udfs
from flowdap.engines.spark.columns import Columns, Source
from flowdap.wire.messages import Operator

_WRAPPERS = ("WholeStageCodegen", "InputAdapter", "ColumnarToRow", "RowToColumnar")
_EVALUATIONS = ("BatchEvalPython", "ArrowEvalPython")
_WITH_ONE_CHILD = (
    *_WRAPPERS,
    *("Project", "Filter", "Sort", "Exchange", "BroadcastExchange", "HashAggregate"),
    *_EVALUATIONS,
)
"""The commonest. Such a child takes one call to get, and any other takes four."""
_PYTHON_WORDS = ("Python", "Pandas", "Arrow")
_PYTHON_CALLS = ("PythonUDF", "PythonUDAF", "PythonUDTF")
_MOST_STEPS = 300  # each takes a few calls to the JVM
_MOST_DEPTH = 100

_names: dict[int, str] = {}
"""By the identity of the JVM's function, since Spark calls every lambda `<lambda>`."""
_reported: set[int] = set()


def note_name(function: Any, name: str) -> None:
    _names[_identity(function)] = name


class Query:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._execution = dataset.queryExecution()
        self._analyzed = self._execution.analyzed()

    def may_call_python(self) -> bool:
        return _may_call_python(self._analyzed)

    def report(self, runs_own_plan: bool) -> None:
        analyzed, execution = self._analyzed, self._execution
        if analyzed.isStreaming():
            return
        udfs.report_columns(lambda: _ColumnReading(analyzed).columns.deeds)
        if (key := analyzed.semanticHash()) in _reported:
            return
        if not runs_own_plan:
            # To plan a scan, these sources run code of their own, which may be the user's.
            leaves = _all(analyzed.collectLeaves())
            if any(leaf.nodeName() == "DataSourceV2Relation" for leaf in leaves):
                return
            # A DataFrame keeps its first plan, and would then ignore a later `cache()` or setting.
            execution = self._dataset.alias("flowdap").queryExecution()
        _reported.add(key)
        reading = _Reading()
        reading.add_node(execution.executedPlan())
        udfs.report_plan(reading.steps)


def query_with_udfs(frame: Any) -> Query | None:
    return query if _names and (query := Query(frame._jdf)).may_call_python() else None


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
        has_one_child = label.partition(" ")[0] in _WITH_ONE_CHILD
        children = [node.child()] if has_one_child else _all(node.children())
        if "memory" in label.lower() and node.getClass().getSimpleName() == "InMemoryTableScanExec":
            children = [node.relation().cachedPlan()]
        inputs = []
        for child in children:
            inputs += self.add_node(child)
        if label.startswith(_WRAPPERS):
            return inputs
        is_python = any(word in label for word in _PYTHON_WORDS)
        if is_python:
            # Its other expressions are the columns that these give.
            expressions = node.udfs() if label in _EVALUATIONS else node.expressions()
            if calls := self._add_calls(expressions, inputs):
                return calls
        columns = "" if children else node.schema().simpleString()  # tells sources apart
        return self._add(Operator(label, inputs, key=columns))

    def _add_calls(self, expressions: Any, inputs: list[int]) -> list[int]:
        calls = []
        for each in filter(_may_call_python, _all(expressions)):
            inner = self._add_calls(each.children(), inputs)
            name = _udf_called_by(each)
            calls += self._add(Operator(name, inner or inputs, is_udf=True)) if name else inner
        return calls

    def _add(self, step: Operator) -> list[int]:
        self.steps.append(step)
        return [len(self.steps) - 1]


class _ColumnReading:
    """Of the analyzed plan, since the optimizer folds columns into the calls that use them."""

    def __init__(self, plan: Any) -> None:
        self.columns = Columns()
        self._steps = itertools.count()
        self._add_node(plan)

    def _add_node(self, node: Any) -> None:
        if next(self._steps) > _MOST_STEPS or not _may_call_python(node):
            return
        label, children = node.nodeName(), _all(node.children())
        for child in children:
            self._add_node(child)
        if any(word in label for word in _PYTHON_WORDS):  # its UDF sees whole batches
            return
        expressions = node.expressions()
        for child in children:
            expressions = expressions.diff(child.output())  # most columns only pass through
        if label == "Generate":
            sources = self._sources_of(node.generator())
            named = [(each.name(), sources) for each in _all(node.generatorOutput())]
        else:
            found = ((each, self._sources_of(each)) for each in _all(expressions, _MOST_STEPS))
            named = [(e.name(), sources) for e, sources in found if e.nodeName() == "Alias"]
        self.columns.assign(named)

    def _sources_of(self, expression: Any, depth: int = 0) -> list[Source]:
        if depth > _MOST_DEPTH or not _may_call_python(expression):
            names = (each.name() for each in _all(expression.references().toSeq(), _MOST_STEPS))
            return [source for name in names for source in self.columns.column(name)]
        parts = _all(expression.children(), _MOST_STEPS)
        inner = [source for part in parts for source in self._sources_of(part, depth + 1)]
        return self.columns.call(udf, inner) if (udf := _udf_called_by(expression)) else inner


def _udf_called_by(expression: Any) -> str | None:
    is_call = expression.nodeName() in _PYTHON_CALLS
    return _names.get(_identity(expression.func())) if is_call else None


def _all(sequence: Any, most: int | None = None) -> list[Any]:
    return [sequence.apply(index) for index in range(sequence.size())[:most]]


def _may_call_python(tree: Any) -> bool:
    return any(map(tree.containsPattern, _python_patterns(_jvm())))


def _identity(value: Any) -> int:
    return int(_identity_hasher(_jvm())(value))


@cache
def _identity_hasher(jvm: Any) -> Any:
    return getattr(jvm, "java.lang.System").identityHashCode


@cache
def _python_patterns(jvm: Any) -> tuple[object, ...]:
    patterns = getattr(jvm, "org.apache.spark.sql.catalyst.trees.TreePattern")
    return patterns.PYTHON_UDF(), patterns.GENERATOR()  # a UDTF is marked only as the second


def _jvm() -> Any:
    return sys.modules["pyspark"].SparkContext._jvm
