"""Whether a term makes sense in the job's graph. Each refusal names the valid choices."""

from collections.abc import Collection, Iterable

import networkx

from flowdap.probes.terms import Spelling
from flowdap_adapter.coordinator.binding import Unbindable
from flowdap_adapter.coordinator.dataflow import Dataflow

_MAX_LISTED = 20


def check(term: Spelling, targets: Collection[str], dataflow: Dataflow) -> None:
    """`targets` are the UDFs that the breakpoint is in, as far as that is known."""
    graph, udfs = dataflow.graph, dataflow.udfs
    upstream = set[str]().union(*(networkx.ancestors(graph, each) for each in targets))
    # Another plan may have written what this one reads, and a pool has no plan at all.
    related = dataflow.planned_with(term.udf)
    is_decided = related.intersection(targets) or (related and term.key is None)
    if targets and is_decided and term.udf not in upstream:
        choices = listed(each for each in udfs if each in upstream)
        raise Unbindable(
            f"{term.udf} is not upstream of {listed(targets)}. Upstream UDFs: {choices or 'none'}."
        )
    if term.key is not None:
        return
    between = {term.udf, *targets} | (upstream & networkx.descendants(graph, term.udf))
    for each in (udf for name, udf in udfs.items() if name in between):
        if each.takes_batches or not each.carries:
            who = f"{each.name} takes batches, which hides" if each.carries else "This engine hides"
            example = term._replace(key="ID", upstream_key="ID")
            raise Unbindable(
                f"{who} which row came from which, so add key=, as in {example}. ID identifies "
                "the row in both UDFs. Add upstream_key= if it is spelled differently upstream."
            )


def next_udfs(udf: str, dataflow: Dataflow) -> list[str]:
    """One that is not written in Python has no line to stop on, and is passed."""
    graph, stoppable = dataflow.graph, {name for name, each in dataflow.udfs.items() if each.place}
    graph.remove_edges_from(list(graph.out_edges(stoppable - {udf})))
    return sorted(networkx.descendants(graph, udf) & stoppable)


def listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_MAX_LISTED]) + ", …" * (len(every) > _MAX_LISTED)
