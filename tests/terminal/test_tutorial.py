"""docs/tutorial.md, with its own commands, edit and outputs."""

import re
import shlex
from pathlib import Path

import pytest

from tests.terminal.transcripts import run_pytest, saving

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/tutorial.md").read_text()
LIVE, NIGHT, SHOW, AS_TEST, REPLAY = map(
    shlex.split, re.findall(r"^flowdap (?:run|replay) (.*)", PAGE, re.M)
)
TOTALS, SKIPPED, PASSES = re.findall(r"```output\n(.*?)```", PAGE, re.S)
FIX = ["\n".join(re.findall(rf"^{sign}(    .*)", PAGE, re.M)) for sign in ("-", r"\+")]


@pytest.fixture
def job(script):
    return script((ROOT / "sample_workflows/dialling_codes.py").read_text(), "dialling_codes.py")


def test_stop_fix_retry(terminal, job):
    user = terminal(*LIVE)
    user.see("ValueError: invalid literal")
    job.edit(*FIX)
    user.enter("%retry")
    for line in TOTALS.splitlines():
        user.see(line)
    assert user.finish() == 0
    assert job.run_undebugged().stdout == TOTALS


def test_overnight(run, replay, job, tmp_path):
    night = run(*NIGHT)
    assert SKIPPED in night.stderr
    assert "Santo Domingo" not in night.stderr
    assert "Santo Domingo" in replay(*SHOW).stdout
    assert replay(*AS_TEST).returncode == 0
    assert replay(*REPLAY, commands=[saving(job, *FIX), "%retry"]).stdout.endswith(PASSES)
    assert "156 passed" in run_pytest(tmp_path / AS_TEST[-1])
