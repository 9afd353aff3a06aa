"""One module or package for each engine. Each is loaded when the job imports its engine."""

from functools import partial
from importlib import import_module
from types import ModuleType

from flowdap import hooks

_HOOK_POINTS = {
    "cloudpickle.cloudpickle": "pickling.hook",
    "concurrent.futures.process": "pools.hook_process_executor",
    "concurrent.futures.thread": "pools.hook_thread_executor",
    "dask": "dask.install",
    "joblib": "joblib.install",
    "joblib.externals.cloudpickle.cloudpickle": "pickling.hook",
    "multiprocessing.pool": "pools.hook_pool",
    "multiprocessing.popen_fork": "pool_tasks.hook_popen",
    "pyspark": "spark.install",
    "pyspark.cloudpickle.cloudpickle": "pickling.hook",
    "pyspark.cloudpickle.cloudpickle_fast": "pickling.hook",
    "ray": "ray.install",
    "ray.cloudpickle.cloudpickle": "pickling.hook",
}


def install() -> None:
    for module, hook in _HOOK_POINTS.items():
        hooks.when_imported(module, partial(_apply, hook))


def _apply(hook: str, module: ModuleType) -> None:
    engine, function = hook.split(".")
    getattr(import_module(f"{__name__}.{engine}"), function)(module)
