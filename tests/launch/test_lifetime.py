"""How a job begins and ends. No process outlives it."""

import signal

import psutil
import pytest

from tests.support.dap import Refused

DAEMONISES = """
    import os, signal, sys
    ready, tell = os.pipe()
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            if "stubborn" in sys.argv:
                signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"will not go"))
            os.write(tell, b"%d" % os.getpid())
            while True:
                signal.pause()
        os._exit(0)
    daemon = int(os.read(ready, 20))
    print("done")  # @last
"""


def stop_with_daemon(debugger, job, *args):
    debugger.launch(job, args=args).break_at(job, "last")
    stop = debugger.start().stop()
    return stop, [psutil.Process(int(stop[name])) for name in ("daemon", "os.getpid()")]


def survivors(processes):
    alive = [each for each in processes if each.is_running()]
    for each in alive:
        each.kill()
    return alive


def test_events_come_in_order_and_output_by_stream(debugger, script):
    job = script("""
        import os, sys
        print("é" * 100_000)
        os.write(2, b"not UTF-8: \\xff")
        sys.exit(7)
    """)
    debugger.launch(job)
    assert debugger.threads() == {}
    assert debugger.start().finish() == 7
    names = [each.get("event") or each["command"] for each in debugger.messages]
    assert names[:5] == ["initialize", "launch", "initialized", "threads", "configurationDone"]
    assert names[-2:] == ["exited", "terminated"]
    assert [body["reason"] for body in debugger.events("thread")] == ["started", "exited"]
    assert debugger.output() == "é" * 100_000 + "\n"
    assert debugger.output("stderr") == "not UTF-8: \ufffd"
    assert debugger.output("console") == ""


def test_output_is_utf8_whatever_the_adapter_inherits(new_debugger, script):
    debugger = new_debugger(env={"PYTHONIOENCODING": "latin-1"})
    assert debugger.launch(script("print('é→')")).start().finish() == 0
    assert debugger.output() == "é→\n"


@pytest.mark.parametrize(
    ("source", "status"),
    [("1 / 0", 1), ("def (", 1), ("input()", 1), ("import os; os.kill(os.getpid(), 9)", 137)],
)
def test_a_failure_has_its_status(debugger, script, source, status):
    debugger.launch(script(source)).start()
    assert all(stop.reason == "exception" for stop in debugger.each_stop())
    assert debugger.exit_code == status


@pytest.mark.parametrize("how", ["finish", "terminate", "disconnect", "stdin", "SIGTERM"])
def test_no_process_outlives_the_job(debugger, script, how):
    stop, processes = stop_with_daemon(debugger, script(DAEMONISES))
    match how:
        case "finish":
            stop.resume()
        case "stdin":
            debugger.process.stdin.close()
        case "SIGTERM":
            debugger.process.terminate()
        case _:
            debugger.request(how)
    assert debugger.finish() == (0 if how == "finish" else 128 + signal.SIGTERM)
    assert not survivors(processes)
    assert ("left running" in debugger.output("console")) == (how == "finish")
    if how not in ("finish", "terminate"):
        assert debugger.process.wait() == 0


def test_a_signal_does_not_cut_short_the_ending_of_a_stubborn_job(debugger, script):
    _, processes = stop_with_daemon(debugger, script(DAEMONISES), "stubborn")
    debugger.send("disconnect")
    debugger.wait_for_output("will not go")
    debugger.process.terminate()
    debugger.process.wait()
    assert not survivors(processes)


def test_the_session_ends_if_the_launcher_is_killed(debugger, script):
    debugger.launch(script("x = 1"), stopOnEntry=True).start().stop()
    (launcher,) = psutil.Process(debugger.process.pid).children()
    launcher.kill()
    assert debugger.finish() == 1
    assert "launcher was killed" in debugger.output("console")


def test_a_job_terminated_before_it_starts_never_does(debugger, script):
    debugger.launch(script("print('ran')")).request("terminate")
    debugger.event("terminated")
    debugger.start().request("disconnect")
    debugger.process.wait()
    assert debugger.events("process") == debugger.events("exited") == []


def test_restart_at_a_stop_keeps_breakpoints_and_nothing_else(debugger, script):
    job = script(DAEMONISES)
    stop, processes = stop_with_daemon(debugger, job)
    debugger.break_at(job, "last", hitCondition="1")
    for word in ("second", "third"):
        debugger.request("restart", arguments={"program": str(job.path), "args": [word]})
        assert not survivors(processes)
        old, stop = stop, debugger.stop()
        assert stop["sys.argv[1]"] == repr(word)
        assert list(debugger.threads()) == [stop.thread]
        with pytest.raises(Refused, match="earlier stop"):
            old["1"]
    assert debugger.events("exited") == debugger.events("terminated") == []


def test_a_bad_restart_leaves_the_stop_as_it_is(debugger, script):
    stop = debugger.launch(script("x = 1"), stopOnEntry=True).start().stop()
    with pytest.raises(Refused, match="does not exist"):
        debugger.request("restart", arguments={"program": "absent.py"})
    assert stop.resume().finish() == 0


def test_racing_restarts_leave_one_job(debugger, script):
    debugger.launch(script("x = 1"), stopOnEntry=True).start().stop()
    for seq in [debugger.send("restart") for _ in range(3)]:
        debugger.response(seq)
    stop = debugger.stop()
    assert len(psutil.Process(debugger.process.pid).children(recursive=True)) == 2
    assert stop.resume().finish() == 0
    assert len(debugger.events("exited")) == 1


@pytest.mark.parametrize("ending", ["terminate", "disconnect"])
def test_an_ending_that_races_a_restart_wins(debugger, script, ending):
    debugger.launch(script("x = 1"), stopOnEntry=True).start().stop()
    adapter = psutil.Process(debugger.process.pid)
    processes = adapter.children(recursive=True)
    for seq in [debugger.send("restart"), debugger.send(ending)]:
        debugger.response(seq)
    if ending == "terminate":
        debugger.event("terminated")
        assert adapter.children() == []
    assert not survivors(processes)
