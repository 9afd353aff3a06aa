"""Runs the manual's blocks of Python and JSON."""

import ast
import codeop
import json
import shlex
import subprocess
import sys
import textwrap

import msgspec
import pytest

from flowdap_adapter.launch.config import LaunchConfig
from tests.docs.conftest import JOB
from tests.support.pages import MANUAL, SAMPLES, Page

ATTACH = Page("docs/attach.md")


def test_every_block_of_python_parses_and_every_launch_has_real_keys():
    launches = json.loads((SAMPLES / "launch.json").read_text())["configurations"]
    for page in MANUAL:
        for block in page.blocks("python"):
            codeop.compile_command(textwrap.dedent(block), page.name, "exec")  # or its beginning
        launches += [json.loads(each) for each in page.blocks("json") if '"launch"' in each]
    for each in launches:
        msgspec.convert(each, LaunchConfig)
        assert set(each) <= {"name", "type", "request", *LaunchConfig.__struct_encode_fields__}


def test_the_workflow(shell, script):
    script(Page("docs/workflow.md").blocks("python")[0])
    assert ast.literal_eval(shell("python job.py")) == {"to": 2, "be": 2, "or": 1, "not": 1}


def test_the_launch_with_a_filters_condition_and_a_repair_of_the_row(debugger, script):
    (launch,) = Page("docs/launch.md").blocks("json")
    condition, repairs = Page("docs/fix-and-retry.md").blocks("python")
    debugger.launch(**json.loads(launch.replace("${file}", str(script(JOB).path))))
    options = [{"filterId": "udf", "condition": condition}]
    debugger.request("setExceptionBreakpoints", filters=[], filterOptions=options)

    debugger.start().stop().evaluate(repairs.splitlines()[0])
    debugger.command("%retry")

    assert (debugger.finish(), debugger.output()) == (0, "[3, 0, 0]\n")


@pytest.fixture
def live_job(shell, script, tmp_path):
    """Enabled as the page says. It parses None on and on, until its input ends."""
    source = """
import select, sys
from concurrent.futures import ThreadPoolExecutor
from job import parse

print(flush=True)
with ThreadPoolExecutor() as pool:
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        pool.submit(parse, None).result()
"""
    command = [sys.executable, script(ATTACH.blocks("python")[0] + source, "live.py").path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as job:
        job.stdout.readline()
        yield job


def test_attaching(live_job, shell, debugger):
    ps, paused, by_id = ATTACH.commands
    job, pid, *_ = shell(ps).splitlines()[1].split()
    example = shlex.split(by_id)[2]
    assert int(pid) == live_job.pid
    assert "stopped: pause" in shell(f"{paused} -c q")
    assert "stopped: breakpoint 1" in shell(f"{by_id.replace(example, job)} -c q")

    debugger.request("initialize", adapterID="flowdap")
    debugger.request("attach", **json.loads(ATTACH.blocks("json")[0].replace(example, job)))
    debugger.event("initialized")
    assert "driver" in debugger.start().threads().values()


def test_the_notebooks_block(shell, script):
    head = """
import flowdap, multiprocessing
from job import parse

pool, rows = multiprocessing.get_context("fork").Pool(1), [None]
"""
    script(head + ATTACH.blocks("python")[1], "cell.py")
    assert "(flowdap) 42\n" in shell("python cell.py", stdin="p row or 42\nc\n")
