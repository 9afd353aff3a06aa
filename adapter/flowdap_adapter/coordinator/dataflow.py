"""The job's graph: the UDFs that it has declared, and the plans that its engines have reported."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from flowdap.wire.messages import Declared, Operator, Tally

if TYPE_CHECKING:
    import networkx

MAX_OPERATORS = 5000
"""A job that plans anew in a loop would add operators for ever. Past this, only UDFs are linked."""

Json = dict[str, Any]


class Dataflow:
    """A UDF is one node, known by its name, however many plans it is in."""

    def __init__(self) -> None:
        self.udfs: dict[str, Declared] = {}
        self.version = 0
        self.unique: dict[str, str | None] = {}
        """By node, the field that no two of its rows share."""
        self.ambiguous: set[str] = set()
        """The UDFs whose names have stood for two functions, or for two steps of one plan."""
        self.is_whole = False
        """A Workflow has been planned, so no more UDFs are to be expected."""
        self._plans: set[frozenset[str]] = set()
        self._labels: dict[str, str] = {}
        self._operators: dict[tuple[str, str, tuple[str, ...]], str] = {}
        self._edges: dict[tuple[str, str], None] = {}

    def declare(self, udf: Declared) -> None:
        self.version += self.udfs.get(udf.name) != udf
        if self.udfs.get(udf.name, udf) != udf:
            self.ambiguous.add(udf.name)
        self.udfs[udf.name] = udf

    def add_plan(self, operators: Sequence[Operator]) -> None:
        self.version += 1
        self.is_whole = any(udf.carries for udf in self.udfs.values())
        steps = Counter(each.label for each in operators if each.is_udf)
        self._plans.add(frozenset(steps))
        self.ambiguous.update(name for name in steps if steps[name] > 1)
        stand_for: list[tuple[str, ...]] = []
        for each in operators:
            inputs = tuple(dict.fromkeys(n for index in each.inputs for n in stand_for[index]))
            node = each.label if each.is_udf else self._operator(each, inputs)
            stand_for.append(inputs if node is None else (node,))
            if node is not None:
                self.unique[node] = each.unique
                self._edges |= dict.fromkeys((source, node) for source in inputs)

    def inputs_of(self, node: str) -> list[str]:
        return [source for source, target in self._edges if target == node]

    def planned_with(self, udf: str) -> set[str]:
        return set().union(*(plan for plan in self._plans if udf in plan))

    @property
    def graph(self) -> networkx.DiGraph[str]:
        import networkx  # slow to import, and most runs never ask

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from([*self._labels, *self.udfs])
        graph.add_edges_from(self._edges)
        return graph

    def describe(self, tallies: Iterable[Tally]) -> Json:
        """As `flowdap/graph` gives it. Nodes come after their inputs, where there is no cycle."""
        calls, rows_in, rows_out = Counter[str](), Counter[str](), Counter[str]()
        for each in tallies:
            if each.breach is None:
                calls[each.udf] += each.calls
                rows_in[each.udf] += each.rows_in
                rows_out[each.udf] += each.rows_out
        inputs, outputs = defaultdict(list), defaultdict(list)
        for source, target in self._edges:
            inputs[target].append(source)
            outputs[source].append(target)

        def operator(node: str) -> Json:
            """The engine does not say what it passes on, but the UDFs beside it may."""
            is_fed = inputs[node] and all(each in self.udfs for each in inputs[node])
            readers = (e for e in outputs[node] if e in self.udfs and inputs[e] == [node])
            return {
                "name": self._labels.get(node, node),
                "udf": False,
                "rowsIn": sum(rows_out[each] for each in inputs[node]) if is_fed else None,
                "rowsOut": max((rows_in[each] for each in readers), default=None),
            }

        def udf(node: str) -> Json:
            declared = self.udfs[node]
            counts = {"rowsIn": rows_in[node], "rowsOut": rows_out[node], "calls": calls[node]}
            return {"name": node, "udf": True, "kind": declared.kind, **counts}

        return {
            "nodes": [
                {"id": node, **(udf(node) if node in self.udfs else operator(node))}
                for node in self._in_order()
            ],
            "edges": [{"from": source, "to": target} for source, target in self._edges],
        }

    def _operator(self, operator: Operator, inputs: tuple[str, ...]) -> str | None:
        key = operator.label, operator.key, () if operator.is_stored else inputs
        if key not in self._operators and len(self._operators) < MAX_OPERATORS:
            node = self._operators[key] = f"#{len(self._operators) + 1}"
            self._labels[node] = operator.label
        return self._operators.get(key)

    def _in_order(self) -> list[str]:
        import networkx

        graph = self.graph
        age = {node: index for index, node in enumerate(graph)}
        cycles = networkx.condensation(graph)
        members = {each: sorted(cycles.nodes[each]["members"], key=age.get) for each in cycles}  # type: ignore[arg-type]
        order = networkx.lexicographical_topological_sort(cycles, lambda e: age[members[e][0]])
        return [node for each in order for node in members[each]]
