"""Attaching to a live job, leaving it, and what it survives."""

import asyncio
import os
import re
import signal
import subprocess
from unittest.mock import Mock

import psutil
import pytest

from flowdap.wire.messages import Term
from flowdap_adapter.attach.exits import ExitWatch
from flowdap_adapter.coordinator.breakpoints import BreakpointTable
from flowdap_adapter.coordinator.coordinator import Coordinator, Settings
from flowdap_adapter.coordinator.filters import Filters
from tests.attach.guests import attach, ending
from tests.support.dap import PATIENCE_SECONDS, Refused
from tests.support.gates import eventually

JOB = """
import multiprocessing
import flowdap, gates

def work(n):
    gates.wait("go" if n < 3 else "again")
    total = n * 10  # @work
    return total // (n != {fails_on})

if __name__ == "__main__":
    {before}
    flowdap.enable({options})
    {after}
    print(pool.map(work, range(6), chunksize=1))
    pool.terminate()
"""
POOL = "pool = multiprocessing.get_context({!r}).Pool(2)"
LINUX = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
RUN = "-m", "flowdap_adapter", "run"


@pytest.fixture
def write(script):
    def write(options="", fails_on=-1, before="", after=POOL.format("fork")):  # noqa: B008
        return script(JOB.format(options=options, fails_on=fails_on, before=before, after=after))

    return write


@pytest.mark.parametrize(
    ("launcher", "pool"),
    [
        ((), {}),
        ((), {"after": POOL.format("spawn")}),
        ((), {"before": POOL.format("fork"), "after": ""}),
        (RUN, {}),
    ],
    ids=["enabled", "spawned workers", "older workers", "flowdap run"],
)
def test_attach_fix_leave_and_attach_again(new_debugger, start, write, gates, ps, launcher, pool):
    job = write(**pool)
    process = start(*launcher, job.path)
    (listed,) = ps()
    assert (listed["program"], listed["state"]) == (str(job.path), "running")

    first = attach(new_debugger())
    first.break_at(job, "work", condition="n == 1")
    first.start()
    gates.open("go")
    assert first.stop()["row"] == "1"
    assert ps()[0]["state"] == "paused"
    with pytest.raises(Refused, match="is held by An Editor, since"):
        attach(new_debugger(), job=listed["id"])
    job.edit("n * 10", "n * 10 + (n > 3)")
    first.command("%reload")
    first.request("disconnect")

    second = attach(new_debugger(), job=listed["pid"])
    second.break_at(job, "work", condition="n == 5")
    second.start()
    gates.open("again")
    stop = second.stop().step()
    assert stop["total"] == "51"
    assert stop.resume().finish() == 0
    assert ending(process) == ("[0, 10, 20, 30, 41, 51]\n", "", 0)
    eventually(lambda: ps() == [])


def test_an_answer_that_is_too_large_is_refused(debugger, start, write, gates):
    process = start((job := write()).path)
    attach(debugger).break_at(job, "work", condition="n == 0")
    gates.open("go")
    gates.open("again")
    stop = debugger.start().stop()
    wide = "[dict.fromkeys(map(str, range(100)), 'é' * 190)] * 200"
    batch = debugger.request("evaluate", expression=wide, context="watch")
    reference = batch["variablesReference"]
    with pytest.raises(Refused, match="over the limit"):
        debugger.request("flowdap/table", variablesReference=reference, count=200)
    assert stop.resume().next_stop() is None
    assert ending(process)[2] == 0


def test_a_row_is_no_longer_followed_once_the_client_has_left():
    coordinator = Coordinator(Settings(), BreakpointTable(), Filters(), Mock())
    spans = coordinator.get_spans()
    spans.followed = Term(1, "follow", "work", "", [], None)
    asyncio.run(coordinator.let_go())
    assert spans.for_agents() == []


def test_a_job_resumes_when_its_client_is_killed(debugger, start, write, gates):
    process = start((job := write()).path)
    attach(debugger).break_at(job, "work")
    gates.open("go")
    gates.open("again")
    debugger.start().stop()
    debugger.process.kill()
    assert ending(process) == ("[0, 10, 20, 30, 40, 50]\n", "", 0)


def test_a_job_keeps_its_fix_when_its_coordinator_is_killed(debugger, start, write, gates, ps):
    process = start((job := write()).path)
    attach(debugger).break_at(job, "work")
    gates.open("go")
    debugger.start().stop()
    job.edit("n * 10", "n * 10 + (n > 4)")
    debugger.command("%reload")
    commands = (
        (each.pid, " ".join(each.info["cmdline"] or ()))
        for each in psutil.process_iter(["cmdline"])
    )
    (host,) = (pid for pid, text in commands if "attach.host" in text and str(job.path) in text)
    os.kill(host, signal.SIGKILL)
    debugger.event("terminated")
    gates.open("again")
    assert ending(process) == ("[0, 10, 20, 30, 40, 51]\n", "", 0)
    assert ps() == []


@pytest.mark.parametrize("launcher", [(), (*RUN, "--on-error", "stop")], ids=["enabled", "run"])
def test_a_failure_waits_for_the_prompt(start, write, gates, flowdap, ps, launcher):
    process = start(*launcher, write("on_error='stop'", fails_on=4).path)
    gates.open("go")
    gates.open("again")
    said = process.stderr.readline()
    assert "work (worker" in said
    assert said.endswith(
        f"ZeroDivisionError, and the job waits. To look: flowdap attach {ps()[0]['id']}\n"
    )
    prompt = flowdap("attach", said.split()[-1], "-c", "p total + 2", "-c", "%return -1")
    assert (prompt.returncode, "p total + 2\n42\n" in prompt.stderr) == (0, True)
    assert ending(process) == ("[0, 10, 20, 30, -1, 50]\n", "", 0)


def test_with_no_client_a_failure_is_recorded_and_fails(start, write, gates):
    process = start(write(fails_on=4).path)
    gates.open("go")
    gates.open("again")
    _, errors, status = ending(process)
    assert (status, "flowdap: Failed: ZeroDivisionError in work" in errors) == (1, True)
    assert "To run them again: flowdap replay" in errors


def test_the_job_must_be_clear(start, write, flowdap):
    assert "There is no live job. Live jobs: none." in flowdap("attach", "-cq").stderr
    one, other = (start(write().path) for _ in range(2))
    assert f"pid {one.pid})" in flowdap("attach", "-cq").stderr.partition("Say which job")[2]
    assert "There is no live job 1." in flowdap("attach", "1", "-cq").stderr
    assert f"{other.pid}  running" in flowdap("ps").stdout
    assert "stopped" in flowdap("attach", str(one.pid), "-cq").stderr


def test_only_a_folder_that_is_this_users_alone_is_trusted(start, write, ps, tmp_path):
    start(write().path)
    (folder,) = tmp_path.glob("*/flowdap-job-*")
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o755)
    assert ps() == []


@pytest.mark.parametrize(
    ("last_line", "status"),
    [("raise SystemExit(3)", 3), ("import os; os.kill(os.getpid(), 9)", 137)],
)
def test_a_client_learns_the_status_of_an_enabled_job(
    debugger, start, script, gates, last_line, status
):
    start(script(f"import flowdap, gates; flowdap.enable(); gates.wait('go'); {last_line}").path)
    attach(debugger).start()
    gates.open("go")
    assert debugger.finish() == status


@pytest.mark.skipif(LINUX < (6, 15), reason="the kernel forgets the status")
def test_a_status_is_known_after_the_parent_has_collected_it():
    with subprocess.Popen(["sh", "-c", "read _; exit 3"], stdin=subprocess.PIPE) as process:
        watch = ExitWatch(process.pid)
    assert asyncio.run(watch.status(PATIENCE_SECONDS)) == 3
    watch.close()


def test_an_editor_elsewhere_sees_its_own_paths(debugger, start, write, gates, tmp_path):
    process = start((job := write()).path)
    attach(debugger, pathMappings=[{"localRoot": "C:\\jobs", "remoteRoot": str(tmp_path)}])
    source = {"path": "C:\\jobs\\job.py"}
    debugger.request("setBreakpoints", source=source, breakpoints=[{"line": job.line("work")}])
    gates.open("go")
    gates.open("again")
    assert debugger.start().stop().frames[0]["source"]["path"] == source["path"]
    debugger.request("disconnect")
    assert ending(process) == ("[0, 10, 20, 30, 40, 50]\n", "", 0)
