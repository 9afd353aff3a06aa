import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pytest

PRELUDE = """\
import multiprocessing, os, signal, sys, threading
from flowdap import Workflow, WorkflowError
if __name__ == "__main__":
    multiprocessing.set_start_method({method!r})
"""


@pytest.fixture(autouse=True)
def no_worker_is_left() -> Iterator[None]:
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


@pytest.fixture(scope="module")
def forked() -> Iterator[None]:
    """Forks the workers, which is quickest and lets them share a test's events."""
    previous = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("fork", force=True)
    yield
    multiprocessing.set_start_method(previous, force=True)


@pytest.fixture(params=["fork", "spawn", "forkserver"])
def start_method(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def launch(tmp_path: Path, start_method: str) -> Iterator[Callable[[str], subprocess.Popen[str]]]:
    """Starts a script as a job in its own process group, under each start method in turn."""
    jobs: list[subprocess.Popen[str]] = []

    def start(source: str) -> subprocess.Popen[str]:
        script = tmp_path / "job.py"
        script.write_text(PRELUDE.format(method=start_method) + textwrap.dedent(source))
        job = subprocess.Popen(
            [sys.executable, "-u", str(script)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        jobs.append(job)
        return job

    yield start
    for job in jobs:
        with job, suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
