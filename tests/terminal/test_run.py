"""`flowdap run` with no terminal."""

import re
import shlex
import sys

import psutil
import pytest

from tests.agent.test_contracts import ENGINE, HALVE
from tests.terminal.transcripts import answer


@pytest.mark.parametrize(
    "target", [["job.py"], ["-m", "job"], ["-mjob"], ["--", sys.executable, "job.py"]]
)
def test_arguments_streams_and_status_pass_through(run, script, target):
    script("""
        import sys
        print(sys.argv[1:], sys.stdin.read())
        print("to stderr", file=sys.stderr)
        sys.exit(7)
    """)
    result = run(*target, "-b", "--", "--help", "-m", stdin="input")
    assert result.stdout == "['-b', '--', '--help', '-m'] input\n"
    assert (result.stderr, result.returncode) == ("to stderr\n", 7)


def test_a_stop_shows_the_thread_the_line_and_the_row(run, pool_job):
    result = run("-b", f"job.py:{pool_job.line('call')} if n == 4", "job.py", commands=["c"])
    assert re.search(r"score \(worker \d\) stopped: breakpoint 1", result.stderr)
    assert "B->     half = halve(n)" in result.stderr
    assert "row = {'id': 4}" in result.stderr
    assert (result.stdout, result.returncode) == ("65\n", 0)


def test_stepping_and_the_stack(run, pool_job):
    commands = ["n", "s", "w", "u", "p n", "d", "d 1", "r", "l 1, 2"]
    result = run("-b", "score if row['id'] == 4", "job.py", commands=commands)
    assert answer(result, "w").splitlines() == [
        f"job.py:{pool_job.line('call')} in score",
        f"> job.py:{pool_job.line('halve')} in halve",
    ]
    assert answer(result, "p n") == "4"
    assert answer(result, "d 1") == "*** This is the innermost frame."
    assert "in score" in answer(result, "r")
    assert "import ProcessPoolExecutor" in answer(result, "l 1, 2")


def test_an_empty_line_repeats_a_step_and_python_changes_the_job(run, pool_job):
    commands = ["n", "", "n = 104", "!n", "print('said')", "1 / 0", "%help", "pp ['x' * 60] * 2"]
    result = run("-b", "score if row['id'] == 4", "job.py", commands=commands)
    assert "->     return n + half" in answer(result, "")
    assert answer(result, "!n") == "104"
    assert answer(result, "print('said')") == "said"
    assert "ZeroDivisionError" in answer(result, "1 / 0")
    assert "%workers" in answer(result, "%help")
    assert len(answer(result, commands[-1]).splitlines()) > 1
    assert result.stdout == "165\n"


def test_breakpoints_at_the_prompt(run, pool_job):
    add = f"b {pool_job.line('return')} if n == 9"
    commands = ["b score", "b 999", add, "cl 1", "cl 5", "b", "c", "p half", "threads", "thread 1"]
    result = run("--stop-on-entry", "job.py", commands=commands)
    assert "no code on line 999" in answer(result, "b 999")
    assert answer(result, "cl 5") == "*** There is no breakpoint 5."
    assert answer(result, "b") == f"Breakpoint 2 at job.py:{pool_job.line('return')} if n == 9"
    assert answer(result, "p half") == "4"
    assert "1  driver" in answer(result, "threads")
    assert "in <module>" in answer(result, "thread 1")


def test_letting_go_passes_later_stops_and_leaves_stdin_alone(run, script):
    script("""
        for _ in range(3):
            breakpoint()
        print(input())
    """)
    result = run("job.py", stdin="q\n")
    assert result.stderr.count("stopped") == 1
    assert (result.stdout, result.returncode) == ("q\n", 0)


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("gone.py:1", "There is no file"),
        ("job.py:4 if n ==", "syntax error"),
        ("score if", "The condition is missing"),
        ("job.py:999", "no code on line 999"),
        ("job.py", "FILE:LINE"),
        (f"{shlex.__file__}:20", "--no-just-my-code"),
    ],
)
def test_a_bad_breakpoint_keeps_the_job_from_starting(run, pool_job, place, cause):
    result = run("-b", place, "job.py")
    assert cause in result.stderr
    assert (result.stdout, result.returncode) == ("", 2)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "Give a SCRIPT"),
        (["gone.py"], "does not exist"),
        (["-b"], "requires an argument"),
        (["sh", "job.sh"], "put -- before it: -- sh job.sh"),
    ],
)
def test_nothing_to_run(run, args, cause):
    result = run(*args)
    assert cause in result.stderr
    assert result.returncode == 2


def test_a_term_that_cannot_work_says_why(run, pool_job):
    place = f"job.py:{pool_job.line('return')} if "
    result = run("-b", place + "ever(score, n)", "-b", place + "ever(halve, n, key=n)", "job.py")
    assert "ever(score, n) cannot stop. This engine hides which row" in result.stderr
    assert "never tried: the job had no UDF named halve. It had: score." in result.stderr


def test_a_name_that_never_binds_is_noted_twice(run, pool_job):
    result = run("-b", "scoer", "job.py")
    assert re.search(r"scoer waits.*\n.*scoer never bound", result.stderr)
    assert (result.stdout, result.returncode) == ("65\n", 0)


def test_quit_ends_every_process(run, pool_job):
    pids = "import os; os.getpid(), os.getppid()"
    result = run("-b", "score", "job.py", commands=[pids, "exit()"])
    assert not any(psutil.pid_exists(int(pid)) for pid in re.findall(r"\d+", answer(result, pids)))
    assert (result.stdout, result.returncode) == ("", 143)


def test_what_was_meant_as_a_command_gets_a_hint(run, pool_job):
    commands = ["retry", "skip batch", "return 0", "ll", "nope", "retry = 3", "(retry)", "q"]
    result = run("-b", "score", "job.py", commands=commands)
    for line in commands[:3]:
        assert answer(result, line).endswith(f"\nDid you mean %{line}?")
    assert "lacks pdb's ll" in answer(result, "ll")
    assert answer(result, "nope") == "*** NameError: name 'nope' is not defined"
    assert (answer(result, "(retry)"), result.returncode) == ("3", 143)


def test_a_broken_contract_is_called_one_and_has_a_hint(run, script, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(script(ENGINE, "site-packages/engine.py").path.parent))
    script(HALVE)
    result = run("job.py", commands=["%return 0.0", "c"])
    assert "stopped: broken contract" in result.stderr
    assert "It becomes null.\nEdit and save the code, then %retry." in result.stderr
    assert result.stdout.startswith("[0.0, 0.5, 1, ")


def test_the_users_text_is_inert(run, script):
    script("""
        class Loud:
            def __repr__(self):
                return "\\x1b[2J[bold]x"
        loud = Loud()  # \x1b[2J
        breakpoint()
        pass
    """)
    result = run("job.py", commands=["p loud", "print(loud)", "raise ValueError(loud)"])
    assert "\x1b" not in result.stderr
    assert answer(result, "p loud") == answer(result, "print(loud)") == r"\x1b[2J[bold]x"


def test_the_prompts_libraries_wait_for_a_stop(run, script, monkeypatch):
    script("pass")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert not re.search(r"\| +(rich|prompt_toolkit)\b", run("job.py").stderr)
