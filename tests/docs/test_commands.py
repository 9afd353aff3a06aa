"""Runs the manual's command lines as printed. A new one is run here, unless it is listed."""

import re
import shlex

import pytest

import dev
from flowdap_adapter import cli
from flowdap_adapter.terminal.breakpoints import Spec
from tests.support.pages import MANUAL, ROOT, Page

# Pages whose commands another test reads, and checks against what the page says of them.
WALKED_THROUGH = {
    "docs/attach.md",  # test_examples.py
    "docs/root-cause.md",  # tests/why/test_command.py
    "docs/tutorial.md",  # tests/terminal/test_tutorial.py
    "sample_workflows/README.md",  # test_samples.py
    "sample_workflows/poisoned_rates.py",  # tests/why/test_command.py
}
NOT_RUN_HERE = re.compile(
    "|".join(
        [
            r"^(\w+=\S+ )?python3? dev\.py ",  # CI itself, and see below
            r"^(pip|npm|code|cd|\.ci/editors) ",  # tests/packaging and .ci/editors do the like
            r" sample_workflows/(spark|ray|dask)_",  # the engine's tests read it, and have one up
            r" spark-submit ",  # only parsed: Spark's tests launch the like, over DAP
        ]
    )
)
TO_RUN = {
    page.name: lines
    for page in MANUAL
    if page.name not in WALKED_THROUGH
    and (lines := [each for each in page.commands if not NOT_RUN_HERE.search(each)])
}


@pytest.mark.parametrize("page", TO_RUN)
def test_a_pages_commands_succeed_and_their_breakpoints_stop(page, shell, tmp_path):
    for line in TO_RUN[page]:
        said = shell(line)
        if log := re.search(r" 2> (\S+)$", line):
            said = (tmp_path / log[1]).read_text()
        assert re.search(r"stopped: breakpoint 1", said) or " -b " not in line, (line, said)
        assert "\n*** " not in said, line


def test_every_command_line_is_one_that_its_program_takes():
    for line in (line for page in MANUAL for line in page.commands):
        match shlex.split(line):
            case ["flowdap", name, *args]:
                options = cli.main.commands[name].make_context(name, args).params
                for each in options.get("breakpoints", ()):
                    compile(Spec.parse(each, "job.py").condition or "True", line, "eval")
        if task := re.search(r"dev\.py (\w+)", line):
            assert task[1] in dev.TASKS
        for path in re.findall(r"(?:sample_workflows/|dev\.py test (?=tests))\S+", line):
            assert (ROOT / path.split()[-1].partition(":")[0]).exists(), line


def test_the_demo_shows_the_readmes_first_screen(shell):
    (screen,) = Page("README.md").blocks("text")
    (typed,) = re.findall(r"^\(flowdap\) (.*)", screen, re.M)
    (words,) = dev.TASKS["demo"][1]
    line = shlex.join(["python", "-m", *words]).replace("'{args}'", shlex.join(["-c", typed]))

    said = re.sub(r"worker \d", "worker 2", shell(f"cd {shlex.quote(str(ROOT))} && {line}"))

    assert [each for each in screen.splitlines() if each not in said] == []
