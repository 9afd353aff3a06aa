"""What a test may need beyond Python. Without it the test is skipped, but never in CI."""

import importlib.util
import os
import shutil

import pytest

EXTRAS = {"pyspark": "spark", "ray": "ray", "dask": "dask", "distributed": "dask", "joblib": "dask"}


def require(module):
    chosen = os.environ.get("FLOWDAP_ENGINES")
    if module in EXTRAS and chosen is not None and EXTRAS[module] not in chosen:
        pytest.skip(f"{EXTRAS[module]} is not among FLOWDAP_ENGINES")
    lacking = None if importlib.util.find_spec(module) else module
    if module == "pyspark" and not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        lacking = "Java"
    if lacking:
        _go_without(lacking)


def require_program(name):
    """Returns its path."""
    folders = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    return shutil.which(name, path=folders) or _go_without(name)


def _go_without(lacking):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{lacking} is not installed")
