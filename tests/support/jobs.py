"""Fixtures for tests whose jobs wait at gates."""

import pytest

from tests.support.gates import LIBRARY, Gates


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path)


@pytest.fixture
def launch(debugger, script):
    """Writes a job that can import `gates`, and launches it. It starts on `debugger.start`."""

    def write_and_launch(source, **config):
        job = script(source)
        debugger.launch(job, env={"PYTHONPATH": LIBRARY}, **config)
        return job

    return write_and_launch
