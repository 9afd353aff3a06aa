"""What a test may need beyond Python. Without it the test is skipped, but never in CI."""

import importlib.util
import os
import shutil

import pytest


def require(module):
    lacking = None if importlib.util.find_spec(module) else module
    if module == "pyspark" and not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        lacking = "Java"
    if lacking:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{lacking} is not installed")
