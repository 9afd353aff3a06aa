import pytest

SOURCE = """
    def total(numbers):
        # @comment
        result = 0  # @first
        for n in numbers:
            result += n  # @add
        return result  # @return

    print(  # @print
        # @inside
        total(range(1, 7)),
    )
    # @end
"""


def test_a_breakpoint_moves_to_code_or_says_why_it_cannot(debugger, script):
    job = script(SOURCE)
    debugger.launch(job)
    moved = debugger.break_at(job, "comment", "inside")
    assert [each["line"] for each in moved] == [job.line("first"), job.line("print")]
    assert all(each["verified"] for each in moved)
    for file, marker, options, cause in [
        (job, "end", {}, "no code on line"),
        (job, "add", {"condition": "n =="}, "condition has a syntax error"),
        (job, "add", {"condition": "n\0"}, "condition"),
        (job, "add", {"condition": "-" * 100_000 + "n"}, "condition"),
        (job, "add", {"logMessage": "{n +}"}, "log message has a syntax error"),
        (job, "add", {"hitCondition": "often"}, "not of the form"),
        (job, "add", {"hitCondition": "% 0"}, "not of the form"),
        (script("def (  # @here", "broken.py"), "here", {}, "syntax error on line 1"),
    ]:
        (refused,) = debugger.break_at(file, marker, **options)
        assert not refused["verified"]
        assert cause in refused["message"]
    for name in ("absent.py", "x" * 5000):
        source = {"path": str(job.path.with_name(name))}
        body = debugger.request("setBreakpoints", source=source, lines=[1])
        assert name in body["breakpoints"][0]["message"]
    assert debugger.start().finish() == 0


def test_a_function_breakpoint_is_verified_once_its_function_loads(debugger, script):
    script(SOURCE, "helper.py")
    (pending,) = debugger.launch(script("import helper")).break_in("total")
    assert (pending["verified"], pending["reason"]) == (False, "pending")
    stop = debugger.start().stop()
    assert (stop.reason, stop.body["hitBreakpointIds"]) == ("function breakpoint", [pending["id"]])
    assert debugger.event("breakpoint")["body"]["breakpoint"]["verified"]


def test_hit_conditions_and_log_messages(debugger, script):
    job = script(SOURCE)
    expected = {"2": "2", "== 2": "2", ">4": "56", ">= 4": "456", "<3": "12", "% 3": "36"}
    logs = [
        ("first", {"logMessage": "{{braces}} {len(numbers)}"}),
        ("return", {"logMessage": "broken {missing}"}),
        *(("add", {"hitCondition": hits, "logMessage": hits + ":{n}"}) for hits in expected),
    ]
    debugger.launch(job).break_at(job, *logs)
    assert debugger.start().finish() == 0
    first, *lines, last = debugger.output("console").splitlines()
    assert first == "{braces} 6"
    assert "NameError" in last
    assert sorted(lines) == sorted(f"{hits}:{n}" for hits, ns in expected.items() for n in ns)
    assert debugger.output() == "21\n"


def test_only_hits_whose_condition_holds_are_counted(debugger, script):
    job = script(SOURCE)
    debugger.launch(job).break_at(job, "add", condition="n % 2 == 0", hitCondition="2")
    assert [stop["n"] for stop in debugger.start().each_stop()] == ["4"]


@pytest.mark.parametrize(
    ("head", "encoding", "newline"),
    [("#", "utf-8-sig", "\r\n"), ("# coding: latin-1", "latin-1", "\n"), ("#\f", "utf-8", "\r\n")],
)
def test_files_as_people_save_them(debugger, tmp_path, head, encoding, newline):
    folder = tmp_path / "mes données"
    folder.mkdir()
    (tmp_path / "link").symlink_to(folder)
    files = {"tâche 1.py": "import aide\naide.f()", "aide.py": "def f(é='à'):\n    return é"}
    for name, text in files.items():
        (folder / name).write_text(f"{head}\n{text}", encoding=encoding, newline=newline)
    program, helper = (str(tmp_path / "link" / name) for name in files)
    debugger.launch(program=program)
    wanted = [{"line": 3, "condition": "é == 'à'"}]
    debugger.request("setBreakpoints", source={"path": helper}, breakpoints=wanted)
    frames = debugger.start().stop().frames
    assert [(each["source"]["path"], each["line"]) for each in frames] == [
        (helper, 3),
        (program, 3),
    ]


def test_a_client_may_count_from_zero(debugger, script):
    job = script(SOURCE)
    debugger.request("initialize", adapterID="x", linesStartAt1=False, columnsStartAt1=False)
    debugger.request("launch", program=str(job.path))
    line = job.line("return") - 1
    debugger.request("setBreakpoints", source={"path": str(job.path)}, lines=[line])
    top = debugger.start().stop().frames[0]
    assert (top["line"], top["column"]) == (line, 0)
    (target,) = debugger.request("completions", text="resu", column=4)["targets"]
    assert (target["start"], target["length"]) == (0, 4)
