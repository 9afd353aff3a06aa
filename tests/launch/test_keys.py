"""Each launch key means what it means to debugpy."""

import json
import sys
import textwrap
import venv

import pytest

from tests.support.dap import Refused

REPORT = """
    import json, os, sys
    facts = {"argv": sys.argv, "cwd": os.getcwd(), "env": dict(os.environ), "path": sys.path}
    print(json.dumps(facts | {"prefix": sys.prefix, "optimize": sys.flags.optimize}))  # @report
"""


def facts(debugger):
    assert debugger.start().finish() == 0, debugger.transcript()
    return json.loads(debugger.output())


def test_a_program_runs_in_its_own_folder_as_it_would_undebugged(debugger, script):
    job = script(REPORT, "jobs/job.py")
    seen = facts(debugger.launch(job, args=["two words", "$HOME", "", 7]))
    assert seen["argv"] == [str(job.path), "two words", "$HOME", "", "7"]
    assert seen["cwd"] == str(job.path.parent)
    assert seen["path"] == json.loads(job.run_undebugged().stdout)["path"]


def test_a_relative_program_is_found_from_cwd(debugger, script, tmp_path):
    script(REPORT, "jobs/job.py")
    seen = facts(debugger.launch(program="jobs/job.py", cwd=str(tmp_path), args="a 'b c'"))
    assert (seen["argv"], seen["cwd"]) == (["jobs/job.py", "a", "b c"], str(tmp_path))


def test_env_wins_over_env_file_and_null_unsets(new_debugger, script, tmp_path):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfA=file\r\n# no\r\nexport B="${KEPT} x"\r\nC=c')
    debugger = new_debugger(env={"KEPT": "kept", "GONE": "1", "A": "inherited"})
    env = {"C": "env", "GONE": None, "PYTHONPATH": "/mine"}
    seen = facts(debugger.launch(script(REPORT), envFile=".env", env=env))
    assert [seen["env"].get(name) for name in ("A", "B", "C")] == ["file", "kept x", "env"]
    assert "GONE" not in seen["env"]
    assert "/mine" in seen["path"]


def test_a_missing_env_file_is_mentioned(debugger, script):
    facts(debugger.launch(script(REPORT), envFile="absent.env"))
    assert "absent.env" in debugger.output("console")


@pytest.mark.parametrize("form", ["module", "package", "folder", "command", "bare python"])
def test_every_way_to_start_stops_on_entry_and_at_a_breakpoint(debugger, script, tmp_path, form):
    job = script(REPORT, "pkg/__main__.py" if form in ("package", "folder") else "pkg/job.py")
    if form == "bare python":
        venv.create(tmp_path / "bare", symlinks=True)
    config = {
        "module": {"module": "pkg.job"},
        "package": {"module": "pkg"},
        "folder": {"program": "pkg"},
        "command": {"command": ["sh", "-c", '"$0" pkg/job.py "$@"; exit', sys.executable]},
        "bare python": {"program": "pkg/job.py", "python": ["bare/bin/python", "-O"]},
    }[form]
    debugger.launch(cwd=str(tmp_path), args=["x"], stopOnEntry=True, **config)
    debugger.break_at(job, "report")
    entry = debugger.start().stop()
    assert (entry.reason, entry.line, entry.names) == ("entry", 1, ["<module>"])
    stop = entry.resume().stop()
    assert stop.line == job.line("report")
    assert stop["sys.argv[1:]"] == "['x']"
    assert stop.resume().finish() == 0
    if form == "bare python":
        seen = json.loads(debugger.output())
        assert (seen["prefix"], seen["optimize"]) == (str(tmp_path / "bare"), 1)


def test_a_python_that_ignores_the_environment_is_explained(debugger, script):
    facts(debugger.launch(script(REPORT), pythonArgs=["-I"]))
    assert "None of your code ran under the debugger" in debugger.output("console")


def test_no_debug_shows_output_as_it_comes_and_never_stops(debugger, script):
    job = script("""
        import signal, sys
        print("flowdap" in sys.modules)  # @print
        signal.pause()
    """)
    debugger.launch(job, noDebug=True, stopOnEntry=True, env={"PYTHONPATH": None})
    assert "noDebug" in debugger.break_at(job, "print")[0]["message"]
    debugger.start().wait_for_output("False\n")
    with pytest.raises(Refused, match="noDebug"):
        debugger.request("pause", threadId=1)
    debugger.request("terminate")
    debugger.finish()


@pytest.mark.parametrize("just_my_code", [True, False])
def test_just_my_code_decides_about_libraries(debugger, script, just_my_code):
    job = script("import textwrap\ntextwrap.dedent('x')\n")
    debugger.launch(job, justMyCode=just_my_code)
    line = max(line or 0 for *_, line in textwrap.dedent.__code__.co_lines())
    source = {"path": textwrap.__file__}
    body = debugger.request(
        "setBreakpoints", source=source, breakpoints=[{"line": line, "hitCondition": "1"}]
    )
    stops = [stop.names[:2] for stop in debugger.start().each_stop()]
    if just_my_code:
        assert "justMyCode" in body["breakpoints"][0]["message"]
    assert stops == ([] if just_my_code else [["dedent", "<module>"]])


@pytest.mark.parametrize(
    ("local", "remote", "spelled"),
    [("/desk/project/", ".", "/desk/project/job.py"), ("c:\\Work", None, "c:\\Work\\job.py")],
)
def test_path_mappings_work_both_ways(debugger, script, tmp_path, local, remote, spelled):
    unfinished = {"localRoot": "", "remoteRoot": ""}
    mapping = {"localRoot": local, "remoteRoot": remote or str(tmp_path)}
    debugger.launch(script("x = 1\n"), pathMappings=[unfinished, mapping])
    debugger.request("setBreakpoints", source={"path": spelled}, breakpoints=[{"line": 1}])
    assert debugger.start().stop().frames[0]["source"]["path"] == spelled


def test_a_bad_launch_names_its_cause_and_can_be_tried_again(debugger, script, tmp_path):
    program = str(script("print('ran')").path)
    (tmp_path / "binary.env").write_bytes(b"A=\xff")
    for config, cause in [
        ({}, "exactly one of"),
        ({"program": program, "module": "m"}, "exactly one of"),
        ({"program": program + "x"}, "job.pyx does not exist"),
        ({"program": program, "cwd": str(tmp_path / "no")}, "working directory"),
        ({"program": program, "python": "no-such-python"}, "no-such-python was not found"),
        ({"command": ["no-such-launcher"]}, "no-such-launcher was not found"),
        ({"program": program, "args": "'open"}, "'args' is unusable"),
        ({"program": program, "envFile": "binary.env"}, "'envFile' is unusable"),
        ({"program": program, "env": {"A": 1}}, r"\$\.env"),
        ({"program": program, "pause": "all"}, r"\$\.pause"),
        ({"program": program, "console": "integratedTerminal"}, "cannot open a terminal"),
    ]:
        with pytest.raises(Refused, match=cause):
            debugger.request("launch", **config)
    assert debugger.launch(program=program).start().finish() == 0
    with pytest.raises(Refused, match="has a job already"):
        debugger.request("launch", program=program)


def test_a_job_that_cannot_start_says_why(debugger, script):
    assert debugger.launch(script(""), env={"A=B": "c"}).start().finish() == 127
    assert "illegal environment variable name" in debugger.output("console")
