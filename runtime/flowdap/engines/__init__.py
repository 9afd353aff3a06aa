"""One module or package for each engine. Each is loaded when the job imports its engine."""

from functools import partial
from importlib import import_module
from types import ModuleType

from flowdap import hooks

PICKLERS = (
    "cloudpickle.cloudpickle",
    "joblib.externals.cloudpickle.cloudpickle",
    "pyspark.cloudpickle.cloudpickle",
    "pyspark.cloudpickle.cloudpickle_fast",
    "ray.cloudpickle.cloudpickle",
)
_CLUSTERS = {
    **dict.fromkeys(PICKLERS, "pickling.hook"),
    "dask": "dask.install",
    "pyspark": "spark.install",
    "ray": "ray.install",
}
_POOLS = {
    "concurrent.futures.process": "pools.hook_process_executor",
    "concurrent.futures.thread": "pools.hook_thread_executor",
    "joblib": "joblib.install",
    "multiprocessing.pool": "pools.hook_pool",
    "multiprocessing.popen_fork": "pool_tasks.hook_popen",
}


def install(*, for_guest: bool = False) -> None:
    """The pools of a cluster's worker are not the job's."""
    for module, hook in (_CLUSTERS if for_guest else _CLUSTERS | _POOLS).items():
        hooks.when_imported(module, partial(_apply, hook))


def _apply(hook: str, module: ModuleType) -> None:
    engine, function = hook.split(".")
    getattr(import_module(f"{__name__}.{engine}"), function)(module)
