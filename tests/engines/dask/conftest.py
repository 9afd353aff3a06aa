import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.conformance.engines.dask import CLUSTER
from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import LIBRARY
from tests.support.requirements import require


@pytest.fixture(autouse=True)
def cluster_module(script):
    """Jobs start their clusters with `from cluster import start_cluster`."""
    for module in "dask", "distributed", "joblib":
        require(module)
    script(CLUSTER, "cluster.py")


@pytest.fixture
def undebugged():
    def run(job, *args):
        return subprocess.run(
            [sys.executable, job.path, *args],
            env=os.environ | {"PYTHONPATH": LIBRARY},
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    return run


@pytest.fixture
def start_undebugged():
    """Starts a script that runs until its input ends."""
    with ExitStack() as started:

        def start(job):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = subprocess.Popen([sys.executable, job.path], text=True, **pipes)
            started.callback(process.communicate, timeout=PATIENCE_SECONDS)
            return process

        yield start
