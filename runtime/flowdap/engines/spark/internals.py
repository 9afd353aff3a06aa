"""What all of Spark's hooks share: their fitting, and whether this job's workers can be reached."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flowdap import abroad, origins, udfs
from flowdap.engines.fitting import Fitting
from flowdap.wire.handshake import RUN_VARIABLE

FITTING = Fitting("PySpark", "pyspark", "3.5 and 4.3")

_ERRORS_OF_THE_JOB = {"PySparkException", "Py4JJavaError", "Py4JNetworkError", "ConnectionError"}


@contextmanager
def probing() -> Iterator[None]:
    """A bad query or a lost JVM is no misfit. Spark's own call will meet it next, and raise."""
    with FITTING.probing():
        try:
            yield
        except Exception as error:
            if _ERRORS_OF_THE_JOB.isdisjoint(kind.__name__ for kind in type(error).__mro__):
                raise


def module_of(since_spark_4: str, before: str) -> str:
    """For what has moved. Neither need have been imported yet."""
    return before if sys.modules["pyspark"].__version__.startswith("3.") else since_spark_4


def is_sparks(filename: str) -> bool:
    package = os.path.dirname(sys.modules["pyspark"].__file__ or "")
    return filename.startswith(os.path.join(package, ""))


def is_debugged(context: Any) -> bool:
    master: str = context.master
    if not master.startswith("local"):
        return abroad.reach(f"the Spark cluster {master}")
    if udfs.late_run and RUN_VARIABLE not in context.environment:
        # The JVM may be older than the run, and its workers' Python need not have flowdap.
        path = filter(None, [origins.BOOT_FOLDER, context.environment.get("PYTHONPATH")])
        context.environment |= {RUN_VARIABLE: udfs.late_run, "PYTHONPATH": os.pathsep.join(path)}
    return True


def say(text: str) -> None:
    if udfs.debugger:
        udfs.debugger.notify(text)
