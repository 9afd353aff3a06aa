import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

SUBMIT = f"""
import cloudpickle, subprocess, sys
open("starts", "a").write("x")
worker = [sys.executable, {str(Path(__file__).with_name("worker.py"))!r}, "run"]
subprocess.run(worker, input=cloudpickle.dumps((udf, row)), check=True)
"""


class Job:
    """A script with no `__main__` guard, whose `udf` fails on its `row` in another process."""

    def __init__(self, folder):
        self.folder = folder
        self.run = folder / "run"

    def record(self, source):
        (self.folder / "job.py").write_text(dedent(source) + SUBMIT)
        done = self.python("job.py")
        assert done.returncode == 0, done.stderr

    def edit(self, old, new, name="job.py"):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def replay(self):
        done = self.python("-m", "flowdap.replay", "run")
        assert (self.folder / "starts").read_text() == "x"
        assert not done.stderr
        return done

    def python(self, *args):
        command = [sys.executable, "-B", *args]
        environment = {"PYTHONPATH": str(self.folder)}
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
