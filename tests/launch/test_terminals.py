"""The job runs in the client's terminal, which the test plays with pipes."""

import subprocess
from pathlib import Path

import psutil
import pytest

from flowdap.wire.handshake import RUN_VARIABLE, Invitation


def ask_for_terminal(debugger, job, console="integratedTerminal", **config):
    debugger.request("initialize", adapterID="flowdap", supportsRunInTerminalRequest=True)
    debugger.request("launch", program=str(job.path), console=console, **config)
    return debugger.start().take(lambda message: message["type"] == "request")


def answer(debugger, request, **outcome):
    response = {"type": "response", "request_seq": request["seq"], "command": "runInTerminal"}
    debugger.send_message(response | outcome)


@pytest.mark.parametrize("kind", ["integrated", "external"])
def test_the_job_has_the_terminal_and_no_secret_is_in_sight(debugger, script, kind):
    job = script("""
        import os, sys
        breakpoint()
        print(input(), os.environ["PASSWORD"])
        sys.exit(3)
    """)
    request = ask_for_terminal(debugger, job, kind + "Terminal", env={"PASSWORD": "hunter2"})
    asked = request["arguments"]
    assert (asked["kind"], asked["cwd"]) == (kind, str(job.path.parent))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(asked["args"], cwd=asked["cwd"], **pipes) as terminal:
        answer(debugger, request, success=True, body={})
        stop = debugger.stop()
        driver = psutil.Process(debugger.event("process")["body"]["systemProcessId"])
        folder = driver.environ()[RUN_VARIABLE]
        in_sight = repr([debugger.messages, driver.cmdline(), driver.environ(), asked])
        secret = Invitation.load(folder).secret
        stop.resume()
        assert terminal.communicate("typed\n")[0] == "typed hunter2\n"
    assert secret not in in_sight
    assert "hunter2" not in repr(asked)
    assert debugger.finish() == terminal.returncode == 3
    assert debugger.output() == ""
    assert not Path(folder).exists()


def test_a_terminal_that_does_not_open_ends_the_session(debugger, script):
    answer(debugger, ask_for_terminal(debugger, script("")), success=False, message="no shell")
    assert debugger.finish() == 127
    assert "no shell" in debugger.output("console")


def test_a_terminal_that_opens_too_late_starts_nothing(debugger, script):
    request = ask_for_terminal(debugger, script("print('ran')"))
    debugger.request("terminate")
    debugger.finish()
    late = subprocess.run(request["arguments"]["args"], capture_output=True, text=True)
    assert late.stdout == ""
    assert late.stderr.startswith("flowdap: cannot reach the debug session")
