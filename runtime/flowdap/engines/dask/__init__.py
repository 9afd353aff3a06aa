"""Dask. A stand-in takes each UDF's place in the graph, and leads to its gate inside a task."""

from types import ModuleType

from flowdap.engines.dask import bags, clusters, frames, graphs, plans, tasks, tokens
from flowdap.engines.fitting import Fitting


def install(module: ModuleType) -> None:
    fitting = Fitting("Dask", "dask", "Dask 2026.11")
    for part in tasks, tokens, graphs, bags, frames, clusters, plans:
        part.hook(fitting)
