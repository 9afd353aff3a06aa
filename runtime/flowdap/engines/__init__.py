"""One module for each engine. Each is loaded when the job imports its engine, and not before."""

from functools import partial
from importlib import import_module
from types import ModuleType

from flowdap import hooks

_HOOK_POINTS = {
    "cloudpickle.cloudpickle": "pickling.hook",
    "concurrent.futures.process": "pools.hook_process_executor",
    "concurrent.futures.thread": "pools.hook_thread_executor",
    "multiprocessing.pool": "pools.hook_pool",
    "multiprocessing.popen_fork": "pool_tasks.hook_popen",
    "pyspark": "spark.hook_daemon",
    "pyspark.cloudpickle.cloudpickle": "pickling.hook",
    "pyspark.sql.udf": "spark.hook_udf",
}


def install() -> None:
    for module, hook in _HOOK_POINTS.items():
        hooks.when_imported(module, partial(_apply, hook))


def _apply(hook: str, module: ModuleType) -> None:
    engine, function = hook.split(".")
    getattr(import_module(f"{__name__}.{engine}"), function)(module)
