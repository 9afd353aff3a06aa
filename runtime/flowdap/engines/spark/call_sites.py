"""Spark names jobs and RDDs for the line that called it, which must not be a line of a hook."""

from collections.abc import Callable
from typing import Any

from flowdap import cpython, origins
from flowdap.engines.spark.internals import FITTING, is_sparks, probing


def install() -> None:
    FITTING.around("pyspark.traceback_utils", "first_spark_call", _first_call)


def _first_call(original: Callable[[], Any]) -> object:
    site = original()
    with probing():
        if site is not None and origins.is_ours(site.file):
            for frame in reversed(list(cpython.stack(cpython.get_frame()))):
                filename = frame.f_code.co_filename
                if is_sparks(filename):
                    break
                if not origins.is_ours(filename):
                    site = site._replace(file=filename, linenum=frame.f_lineno)
    return site
