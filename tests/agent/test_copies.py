"""Code that runs from a zip is shown in the file that the zip was made from."""

import shutil

import pytest


@pytest.fixture
def helpers(script, tmp_path):
    script("", "source/package/__init__.py")
    helpers = script(
        """
        def double(n):
            return n * 2  # @double
        """,
        "source/package/helpers.py",
    )
    shutil.make_archive(tmp_path / "code", "zip", tmp_path / "source")
    return helpers


JOB = """
    import multiprocessing, sys
    sys.path.append("code.zip")
    from package.helpers import double

    if __name__ == "__main__":
        print(multiprocessing.get_context("spawn").Pool(1).map(double, [4]))
"""


def test_a_breakpoint_in_the_source_of_a_zip(debugger, launch, helpers):
    launch(JOB)
    debugger.break_at(helpers, "double")
    stop = debugger.start().stop()

    assert stop.frames[0]["source"]["path"] == str(helpers.path)
    assert (stop.line, stop["row"]) == (helpers.line("double"), "4")


def test_a_source_that_differs_from_the_zip_is_not_taken_for_it(debugger, launch, helpers):
    helpers.path.write_text(helpers.path.read_text().replace("* 2", "* 3"))
    launch(JOB)
    debugger.break_at(helpers, "double")

    assert debugger.start().finish() == 0
    assert debugger.output() == "[8]\n"
