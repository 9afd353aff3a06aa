"""A file may be saved between a process compiling it and the agent reading it."""

import os
import py_compile
from py_compile import PycInvalidationMode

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


def test_a_save_that_python_s_cache_misses_is_loaded_all_the_same(debugger, script):
    """It keeps the file's size and falls in the same second."""
    helper = script("LIMIT = 1\n", "helper.py")
    saved_at = helper.path.stat().st_mtime_ns
    cached = py_compile.compile(helper.path, invalidation_mode=PycInvalidationMode.TIMESTAMP)
    helper.edit("1", "2")
    for path in helper.path, cached:
        os.utime(path, ns=(saved_at, saved_at))
    job = script("import helper; print(helper.LIMIT)")
    assert debugger.launch(job).start().finish() == 0
    assert debugger.output() == "2\n"


def test_an_import_that_an_edit_overtakes_gives_the_edited_module(debugger, script):
    helper = script("LIMIT = 1\n", "helper.py")
    job = script("""
        import importlib.machinery, importlib.util, helper

        class Slow(importlib.machinery.SourceFileLoader):
            def get_data(self, path):
                if path != self.path:
                    raise OSError("no cache")
                data = super().get_data(path)
                return data  # @read

        loader = Slow("again", helper.__file__)
        again = importlib.util.module_from_spec(importlib.util.spec_from_loader("again", loader))
        loader.exec_module(again)
        print(helper.LIMIT, again.LIMIT)
        """)
    debugger.launch(job).break_at(job, "read")
    stop = debugger.start().stop()
    helper.edit("1", "22")
    assert stop.resume().finish() == 0
    assert debugger.output() == "22 22\n"
