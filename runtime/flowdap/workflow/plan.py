"""From the user's nodes to the stages that an executor runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from flowdap.wire import messages
from flowdap.workflow.operators import KeyBy, Operator, functions_of
from flowdap.workflow.sources import Source

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, eq=False)
class Node:
    """A source or an operator, as the user wrote it."""

    name: str
    work: Source | Operator
    inputs: tuple["Node", ...] = ()
    workers: int = 1
    key_by: KeyBy | None = None
    unique: str | None = None
    udfs: frozenset[str] = frozenset()
    """The names of its own, and of all those upstream."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A source, or workers that all run one operator."""

    name: str
    work: Source | Operator
    inputs: tuple["Stage", ...] = ()
    workers: int = 1
    partitions: bool = False
    """It emits tuples that begin with a key, and equal keys must reach the same worker."""


class Plan(NamedTuple):
    stages: list[Stage]
    """Each comes after its inputs."""
    collected: Stage | None
    """The stage whose rows the driver wants back."""

    @property
    def operators(self) -> dict[Stage, Operator]:
        """Of the stages that need workers."""
        return {each: each.work for each in self.stages if not isinstance(each.work, Source)}


def graph_of(nodes: Iterable[Node]) -> "networkx.MultiDiGraph[Node]":
    # Slow to import, and a spawned worker builds the flow again as it imports the user's script.
    import networkx

    graph: networkx.MultiDiGraph[Node] = networkx.MultiDiGraph()
    for node in nodes:
        graph.add_node(node)
        for port, upstream in enumerate(node.inputs):
            graph.add_edge(upstream, node, port)
    return graph


def outline_of(nodes: Iterable[Node]) -> list[messages.Operator]:
    """For the debugger's graph, in which a key function is a step of its own."""
    steps: list[messages.Operator] = []
    position: dict[Node, int] = {}
    for number, node in enumerate(nodes):
        inputs = [position[upstream] for upstream in node.inputs]
        for port, key in enumerate(node.key_by.keys if node.key_by else ()):
            steps.append(messages.Operator(key.name, [inputs[port]], is_udf=True))
            inputs[port] = len(steps) - 1
        position[node] = len(steps)
        is_udf = bool(functions_of(node.work))
        steps.append(messages.Operator(node.name, inputs, is_udf, str(number), node.unique))
    return steps


def plan_for(graph: "networkx.MultiDiGraph[Node]", collected: Node | None) -> Plan:
    """The stages that `collected` needs; without it, those of every operator."""
    import networkx

    if collected is None:
        needed = set(graph) - set(networkx.isolates(graph))
    else:
        needed = {collected, *networkx.ancestors(graph, collected)}
    stages: list[Stage] = []
    stage_of: dict[Node, Stage] = {}
    for node in filter(needed.__contains__, networkx.topological_sort(graph)):
        inputs = tuple(stage_of[upstream] for upstream in node.inputs)
        if node.key_by is not None:
            # One worker sees every key. Hashes differ between processes, and no hash of our own
            # could agree with every `__eq__` that a user may write.
            stages.append(Stage(f"{node.name} (keys)", node.key_by, inputs, partitions=True))
            inputs = (stages[-1],)
        stage_of[node] = Stage(node.name, node.work, inputs, node.workers)
        stages.append(stage_of[node])
    return Plan(stages, None if collected is None else stage_of[collected])
