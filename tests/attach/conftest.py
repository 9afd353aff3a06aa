import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.dap import PATIENCE_SECONDS
from tests.support.gates import LIBRARY, Gates, eventually

FLOWDAP = [sys.executable, "-m", "flowdap_adapter"]


@pytest.fixture(autouse=True)
def own_jobs(tmp_path, monkeypatch):
    (folder := tmp_path / ("deep" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    path = filter(None, [LIBRARY, os.environ.get("PYTHONPATH")])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(path))


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)


@pytest.fixture
def flowdap(tmp_path):
    def run(*args):
        return subprocess.run(
            [*FLOWDAP, *args],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    return run


@pytest.fixture
def ps(flowdap):
    return lambda: json.loads(flowdap("ps", "--json").stdout)


@pytest.fixture
def start(tmp_path, ps):
    """Starts Python with these arguments and no terminal, and waits for the job to be listed."""
    started = []

    def start(*args):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, *map(str, args)]
        started.append(
            subprocess.Popen(
                command, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True, process_group=0, **pipes
            )
        )
        eventually(lambda: len(ps()) == len(started))
        return started[-1]

    yield start
    for each in started:
        with suppress(ProcessLookupError):
            os.killpg(each.pid, signal.SIGTERM)  # its workers too
        each.__exit__(None, None, None)
