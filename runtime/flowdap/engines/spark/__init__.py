"""PySpark. Every process of the job gets the same hooks, and uses those of its role."""

import os
from types import ModuleType

from flowdap import hooks, origins
from flowdap.engines.spark import actions, call_sites, connect, patience, rdds, sql, workers


def install(pyspark: ModuleType) -> None:
    _note_library(pyspark)
    hooks.when_imported("py4j", _note_library)
    origins.add_copy_folders("userFiles-", "localPyFiles-")
    for part in workers, patience, call_sites, sql, rdds, actions, connect:
        part.install()


def _note_library(package: ModuleType) -> None:
    # `spark-submit` brings its own copies, outside `site-packages`.
    origins.add_library(os.path.dirname(package.__file__ or ""))
