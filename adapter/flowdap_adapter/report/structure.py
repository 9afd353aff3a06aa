"""The shape of a job's graph: the groups that fold, and which UDF feeds which.

Engines report their steps and not their stages, so stages are read off the steps' names.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import msgspec
from networkx.utils import UnionFind

from flowdap_adapter.report.runs import Edge, Node

_SHUFFLE = re.compile(r"exchange|shuffle|repartition|partitionBy|ByKey|^aggregate$", re.I)
_KEY_FUNCTIONS = "key", "other_key"


class Group(msgspec.Struct):
    kind: Literal["flow", "stage", "steps"]
    name: str
    members: list["Group | str"]
    """Groups, and the ids of nodes."""


def groups_of(nodes: Sequence[Node], edges: Sequence[Edge]) -> list[Group | str]:
    """Flows that share no rows hold stages, which end at a shuffle and hold runs of engine steps.

    A level with one group is left out.
    """
    node = {each.id: each for each in nodes}
    position = {each: index for index, each in enumerate(node)}
    flow_of = _components(edges, lambda edge: True)
    stage_of = _components(edges, lambda edge: not _shuffles(node[edge.source]))

    def joins_steps(edge: Edge) -> bool:
        source, target = node[edge.source], node[edge.target]
        is_engines = not (source.udf or target.udf or _shuffles(source) or _shuffles(target))
        return is_engines and edge.source in fed

    fed = {edge.target for edge in edges}  # a source stays in sight
    run_of = _components(edges, joins_steps)

    def runs(ids: list[str]) -> list[Group | str]:
        return [
            Group("steps", f"{len(run)} engine steps", [*run]) if len(run) > 1 else run[0]
            for run in _split(ids, run_of)
        ]

    def stages(ids: list[str]) -> list[Group | str]:
        in_order = sorted(_split(ids, stage_of), key=lambda stage: position[stage[-1]])
        return _numbered("stage", [runs(stage) for stage in in_order])

    flows = _split(node, flow_of)
    alone = [flow[0] for flow in flows if len(flow) == 1]
    return [*_numbered("flow", [stages(flow) for flow in flows if len(flow) > 1]), *alone]


def feeders_of(nodes: Sequence[Node], edges: Sequence[Edge]) -> dict[str, list[str]]:
    """For each UDF, the nearest UDFs upstream. Nodes must come after their inputs."""
    inputs = defaultdict(list)
    for edge in edges:
        inputs[edge.target].append(edge.source)
    passes_on: dict[str, set[str]] = {}
    feeders = {}
    for node in nodes:
        upstream = set[str]().union(*(passes_on.get(each, ()) for each in inputs[node.id]))
        passes_on[node.id] = {node.id} if node.udf else upstream
        if node.udf:
            feeders[node.id] = sorted(upstream)
    return feeders


def _shuffles(node: Node) -> bool:
    return node.kind in _KEY_FUNCTIONS if node.udf else bool(_SHUFFLE.search(node.name))


def _components(edges: Sequence[Edge], joins: Callable[[Edge], bool]) -> Callable[[str], str]:
    sets: UnionFind[str] = UnionFind()
    for edge in filter(joins, edges):
        sets.union(edge.source, edge.target)
    return sets.__getitem__


def _split(ids: Iterable[str], component_of: Callable[[str], str]) -> list[list[str]]:
    parts = defaultdict(list)
    for each in ids:
        parts[component_of(each)].append(each)
    return list(parts.values())


def _numbered(kind: Literal["flow", "stage"], parts: list[list[Group | str]]) -> list[Group | str]:
    if len(parts) == 1:
        return parts[0]
    return [Group(kind, f"{kind.title()} {number}", part) for number, part in enumerate(parts, 1)]
