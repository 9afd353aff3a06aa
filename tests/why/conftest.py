import subprocess
import sys

import pytest

from tests.support.dap import PATIENCE_SECONDS


@pytest.fixture(scope="session")
def flowdap():
    def run(*args, cwd=None):
        return subprocess.run(
            [sys.executable, "-m", "flowdap_adapter", *map(str, args)],
            cwd=cwd,
            input="",
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    return run
