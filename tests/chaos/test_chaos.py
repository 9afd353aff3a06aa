"""Each request gets one response, nothing hangs, and the job's output is right.

FLOWDAP_CHAOS_SEEDS=100-400 runs those seeds. A seed fixes what is done, and not how it races.
"""

import os

import pytest

from tests.chaos.monkey import Monkey
from tests.support.gates import LIBRARY

FIRST, _, LAST = os.environ.get("FLOWDAP_CHAOS_SEEDS", "0-5").partition("-")
ACTIONS = 40


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_anything_at_any_time(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", LIBRARY, prepend=os.pathsep)
    monkey = Monkey(tmp_path, seed)
    try:
        monkey.start()
        for _ in range(ACTIONS):
            monkey.act()
        monkey.finish()
        monkey.check()
    finally:
        monkey.clean_up()
