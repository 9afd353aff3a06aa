"""docs/tutorial.md, with its own commands, edit and outputs."""

import re

import pytest

from tests.support.pages import ROOT, Page
from tests.terminal.transcripts import run_pytest, saving

PAGE = Page("docs/tutorial.md")
LIVE, NIGHT = PAGE.arguments("run")
SHOW, AS_TEST, REPLAY = PAGE.arguments("replay")
TOTALS, SKIPPED, PASSES = PAGE.blocks("output")
FIX = ["\n".join(re.findall(rf"^{sign}(    .*)", PAGE.text, re.M)) for sign in ("-", r"\+")]


@pytest.fixture
def job(script):
    (sample,) = (ROOT / line.split()[1] for line in PAGE.commands if line.startswith("cp "))
    return script(sample.read_text(), sample.name)


def without_figures(log):
    """Its lines, whichever workers had the rows."""
    return set(re.sub(r"(worker|position) [\d,]+", "", log).splitlines())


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
    log = without_figures(night.stderr.replace(str(tmp_path), "/data"))
    assert without_figures(Page("docs/unattended.md").blocks("text")[0]) == log
    assert "Santo Domingo" in replay(*SHOW).stdout
    assert replay(*AS_TEST).returncode == 0
    assert replay(*REPLAY, commands=[saving(job, *FIX), "%retry"]).stdout.endswith(PASSES)
    assert "156 passed" in run_pytest(tmp_path / AS_TEST[-1])
