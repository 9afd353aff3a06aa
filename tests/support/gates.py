"""The test's side of `site-packages/gates.py`."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.dap import PATIENCE_SECONDS

LIBRARY = str(Path(__file__).with_name("site-packages"))
"""For the job's PYTHONPATH."""


class Gates:
    def __init__(self, folder):
        self._folder = folder

    def open(self, name):
        (self._folder / name).touch()

    def is_open(self, name):
        return (self._folder / name).exists()

    def wait(self, name):
        eventually(lambda: self.is_open(name))


def eventually(condition):
    """For what no message announces."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "never happened"
        time.sleep(0.005)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
