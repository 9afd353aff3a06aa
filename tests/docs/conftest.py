import os
import subprocess
import sys

import pytest

from tests.support.dap import PATIENCE_SECONDS
from tests.support.pages import SAMPLES

# The reader's own job, where the manual speaks of `job.py`, its line 12 and its UDF `parse`.
JOB = """
from concurrent.futures import ProcessPoolExecutor

ROWS = [{"id": 7, "price": "3"}, None, {"id": 8, "country": "NZ"}]


def parse(row):
    if row is None:
        return 0
    if row["id"] == 8:
        return int(row["price"])
    price = int(row["price"])
    return price


def main():
    with ProcessPoolExecutor(1) as pool:
        futures = [pool.submit(parse, row) for row in ROWS]
    print([each.exception() or each.result() for each in futures])


if __name__ == "__main__":
    main()
"""


@pytest.fixture
def shell(script, tmp_path, tmp_path_factory, monkeypatch):
    """Runs a line in the reader's folder, with no terminal. Both streams are in `stdout`."""
    script(JOB)
    script(JOB, "package/job.py")
    script("import job\ndef test_fees():\n    job.main()", "tests/test_fees.py")
    (tmp_path / SAMPLES.name).symlink_to(SAMPLES)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(line, stdin="", status=0):
        done = subprocess.run(
            line,
            shell=True,
            cwd=tmp_path,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == status, f"{line}\n{done.stdout}"
        return done.stdout

    return run
