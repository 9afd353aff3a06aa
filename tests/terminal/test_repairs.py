"""Exception stops, edits and watches at the prompt."""

from tests.terminal.transcripts import answer, run_pytest, saving


def test_a_bad_edit_keeps_the_stop_and_a_good_one_is_retried(
    run, dirty_job, tmp_path, temporary_folder
):
    job = dirty_job()
    break_it, fix = saving(job, "int(text)", "int(text[)"), saving(job, "text[)", "text[0])")
    result = run("job.py", commands=["%test test_row.py", break_it, "c", "p n % 3", fix, "%retry"])
    assert "ValueError: invalid literal" in result.stderr
    assert "then %retry" in result.stderr
    assert answer(result, "c").startswith("***")
    assert answer(result, "p n % 3") == "1"
    assert (result.stdout, result.returncode) == ("[0, 1, 2, 3, 4, 5]\n", 0)
    assert not list(temporary_folder.iterdir())
    assert "1 passed" in run_pytest(tmp_path / "test_row.py")


def test_each_command_that_resumes_leaves_the_next_for_the_next_stop(run, dirty_job):
    dirty_job()
    result = run("job.py", commands=["%return n * 10", "%return n * 10"])
    assert result.stdout == "[0, 2, 3, 5, 10, 40]\n"


def test_restart_stops_at_the_first_line(run, dirty_job):
    dirty_job("workflow-fork").edit("run(parse, 6)", "run(parse, 2)")
    result = run("job.py", commands=["n", "restart", "n = 7 + 1", "c"])
    assert "nothing to step through" in answer(result, "n")
    assert "->     text = " in answer(result, "restart")
    assert result.stdout == "[0, 8]\n"


def test_catching_a_handled_exception_shows_its_cause(run, script):
    script("""
        try:
            try:
                {}["key"]
            except KeyError as cause:
                raise ValueError("no good") from cause
        except ValueError:
            print("handled")
    """)
    catch = "catch raised if isinstance(error, ValueError)"
    result = run(
        "--stop-on-entry", "job.py", commands=["catch all", "catch udf if (", catch, "c", "c"]
    )
    assert "udf, " in answer(result, "catch all")
    assert "syntax error" in answer(result, "catch udf if (")
    assert "ValueError: no good\nCaused by KeyError: 'key'" in answer(result, "c")
    assert result.stdout == "handled\n"


def test_a_watch_shows_both_values(run, script):
    script("""
        from flowdap import Workflow

        class Sum:
            total = 0
            def __call__(self, n):
                self.total += n
                return self.total

        if __name__ == "__main__":
            print(Workflow().source(range(5)).map(Sum()).collect())
    """)
    commands = ["watch nothing", "watch self.total if new > 5", "cl 1", "c", "cl 2"]
    result = run("-b", "Sum", "job.py", commands=commands)
    assert answer(result, "watch nothing").startswith("***")
    assert "stopped: watch 2" in answer(result, "c")
    assert "self.total changed from 3 to 6" in answer(result, "c")
    assert result.stdout == "[0, 1, 3, 6, 10]\n"


def test_a_moved_breakpoint_stays_put_when_another_is_added(run, script):
    job = script("""
        def work(n):
            a = n
            b = a
            return b
        for n in range(2):
            work(n)
    """)
    move = saving(job, "def work", "# one\n# two\ndef work")
    result = run("-b", "job.py:3", "job.py", commands=[move, "b 8 if n > 5", "b", "c", "w"])
    assert answer(result, "b").startswith("Breakpoint 1 at job.py:5\n")
    assert "stopped: breakpoint 1" in answer(result, "c")
    assert "B->     b = a" in answer(result, "c")


def test_an_edit_in_a_replay_can_use_names_that_the_call_had_not(run, replay, script):
    job = script("""
        import re
        from flowdap import Workflow
        def parse(text):
            return int(text)
        if __name__ == "__main__":
            Workflow().source(["1 m"]).map(parse).collect()
    """)
    run("--record", "rows", "job.py")
    fix = saving(job, "int(text)", "int(DIGITS.match(text)[0])\nDIGITS = re.compile('[0-9]+')")
    assert replay("rows", commands=[fix, "%retry"]).returncode == 0
