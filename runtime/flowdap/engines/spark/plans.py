"""Reads a classic DataFrame's physical plan out of the JVM, where each call is a round trip."""

from typing import Any

from flowdap import udfs
from flowdap.engines.spark import columns, jvm
from flowdap.wire.messages import Operator

_WRAPPERS = ("WholeStageCodegen", "InputAdapter", "ColumnarToRow", "RowToColumnar")
_EVALUATIONS = ("BatchEvalPython", "ArrowEvalPython")
_WITH_ONE_CHILD = (
    *_WRAPPERS,
    *("Project", "Filter", "Sort", "Exchange", "BroadcastExchange", "HashAggregate"),
    *_EVALUATIONS,
)
"""The commonest. Such a child takes one call to get, and any other takes four."""
_MOST_STEPS = 300  # each takes a few calls to the JVM

_reported: set[int] = set()


class Query:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._execution = dataset.queryExecution()
        self._analyzed = self._execution.analyzed()

    def may_call_python(self) -> bool:
        return jvm.may_call_python(self._analyzed)

    def report(self, runs_own_plan: bool) -> None:
        analyzed, execution = self._analyzed, self._execution
        if analyzed.isStreaming():
            return
        columns.begin_query(self._read_columns)
        if (key := analyzed.semanticHash()) in _reported:
            return
        if not runs_own_plan:
            # To plan a scan, these sources run code of their own, which may be the user's.
            leaves = jvm.items(analyzed.collectLeaves())
            if any(leaf.nodeName() == "DataSourceV2Relation" for leaf in leaves):
                return
            # A DataFrame keeps its first plan, and would then ignore a later `cache()` or setting.
            execution = self._dataset.alias("flowdap").queryExecution()
        _reported.add(key)
        reading = _Reading()
        reading.add_node(execution.executedPlan())
        udfs.report_plan(reading.steps)

    def _read_columns(self) -> columns.Links:
        from flowdap.engines.spark import classic_columns  # only a recorded driver needs it

        return classic_columns.read(self._analyzed)


def query_with_udfs(frame: Any) -> Query | None:
    return query if jvm.names and (query := Query(frame._jdf)).may_call_python() else None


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
        children = [node.child()] if has_one_child else jvm.items(node.children())
        if "memory" in label.lower() and node.getClass().getSimpleName() == "InMemoryTableScanExec":
            children = [node.relation().cachedPlan()]
        inputs = []
        for child in children:
            inputs += self.add_node(child)
        if label.startswith(_WRAPPERS):
            return inputs
        if jvm.is_python_step(label):
            # Its other expressions are the columns that these give.
            expressions = node.udfs() if label in _EVALUATIONS else node.expressions()
            if calls := self._add_calls(expressions, inputs):
                return calls
        schema = "" if children else node.schema().simpleString()  # tells sources apart
        return self._add(Operator(label, inputs, key=schema))

    def _add_calls(self, expressions: Any, inputs: list[int]) -> list[int]:
        calls = []
        for each in filter(jvm.may_call_python, jvm.items(expressions)):
            inner = self._add_calls(each.children(), inputs)
            name = jvm.udf_called_by(each)
            calls += self._add(Operator(name, inner or inputs, is_udf=True)) if name else inner
        return calls

    def _add(self, step: Operator) -> list[int]:
        self.steps.append(step)
        return [len(self.steps) - 1]
