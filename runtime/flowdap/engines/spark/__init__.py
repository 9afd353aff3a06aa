"""PySpark."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from flowdap import hooks, origins, udfs
from flowdap.callables import Function, dissect


def install(module: Any) -> None:
    hook_daemon(module)
    hooks.when_imported("pyspark.sql.udf", hook_udf)


def hook_udf(module: Any) -> None:
    # `spark-submit` brings its own copies, outside `site-packages`.
    for package in filter(sys.modules.__contains__, ("pyspark", "py4j")):
        origins.add_library(os.path.dirname(sys.modules[package].__file__ or ""))
    origins.add_copy_folders("userFiles-", "localPyFiles-")
    kinds = module.PythonEvalType
    row_by_row = kinds.SQL_BATCHED_UDF, kinds.SQL_ARROW_BATCHED_UDF

    def create(
        original: Callable[..., object], self: Any, func: Function, *args: Any, **kwargs: Any
    ) -> object:
        if self.evalType not in row_by_row or not _runs_on_this_machine():
            return original(self, func, *args, **kwargs)
        name = _given_name(self._name, func)
        udf = udfs.declare(
            func,
            name=name,
            kind="udf",
            arguments=dissect(func).fixed_parameters,
            locate=_locate,
            is_copied_per_task=True,
        )
        with udfs.shipping():
            return original(self, udfs.Travelling(func, udf), *args, **kwargs)

    hooks.around(module.UserDefinedFunction, "_create_judf", create)


def hook_daemon(module: Any) -> None:
    """Spark's daemon kills the workers of cancelled tasks, and all of them as it stops."""
    daemon = os.getpid()

    def kill(send: Callable[[int, int], None], pid: int, number: int) -> None:
        if os.getpid() == daemon:
            with suppress(OSError):
                send(pid, 0)  # it also kills those that have died
                udfs.dismiss(pid)
        send(pid, number)

    if "pyspark.daemon" in sys.orig_argv:
        hooks.around_system_call("kill", kill)


def _runs_on_this_machine() -> bool:
    session = sys.modules["pyspark.sql"].SparkSession._getActiveSessionOrCreate()
    master: str = session.sparkContext.master
    if not master.startswith("local") and udfs.debugger:
        udfs.debugger.notify(f"UDFs run undebugged on {master}: only local Spark is supported.")
    return master.startswith("local")


def _given_name(name: str, function: Function) -> str | None:
    return None if name == getattr(function, "__name__", type(function).__name__) else name


def _locate() -> Mapping[str, object]:
    task = sys.modules["pyspark"].TaskContext.get()
    if task is None:
        return {}
    return {
        "partition": task.partitionId(),
        "task": task.taskAttemptId(),
        "attempt": task.attemptNumber(),
    }
