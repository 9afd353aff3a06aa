"""A file may be saved between a process compiling it and the agent reading it."""

from flowdap.copies import text_behind

OLD, NEW = b"LIMIT = 1\n", b"LIMIT = 2\n"


def test_code_is_matched_with_the_text_that_it_came_from(tmp_path):
    path = tmp_path / "saved.py"
    path.write_bytes(NEW)
    for text in OLD, NEW:
        assert text_behind(compile(text, str(path), "exec"), earlier=OLD) == text


def test_a_text_that_is_gone_from_the_disk_can_still_be_edited(debugger, script):
    helper = script("def value():\n    return 1\n", "helper.py")
    job = script("""
        import pathlib, helper
        pathlib.Path(helper.__file__).write_text("def value():\\n    return 22\\n")
        before = helper.value()
        print(before, helper.value())  # @print
        """)
    debugger.launch(job).break_at(job, "print")
    assert debugger.start().stop().resume().finish() == 0
    assert debugger.output() == "1 22\n"
    assert f"Applied the edit of {helper.path.name}" in debugger.output("console")
