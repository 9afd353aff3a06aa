"""Hot edits as a user makes them, over DAP."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.dap import Refused
from tests.support.requirements import require

LOOP = """
    from concurrent.futures import ThreadPoolExecutor

    def work(n):
        total = n + 0  # @first
        return total  # @here

    print(list(ThreadPoolExecutor(1).map(work, range(4))))
"""


def console(debugger):
    return debugger.output("console")


def printed(debugger):
    assert debugger.finish() == 0, debugger.output("stderr")
    return debugger.output()


@pytest.fixture
def loop(debugger, launch):
    """The job, and its stop in the first row."""
    job = launch(LOOP)
    debugger.break_at(job, "first", condition="n == 0")
    return job, debugger.start().stop()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_that_start_after_the_edit(debugger, launch, script, method):
    helper = script("def divide(n):\n    return 12 // (n - 0)\n", "helper.py")
    job = launch(f"""
        import multiprocessing
        from helper import divide

        def work(n):
            return divide(n)

        if __name__ == "__main__":
            for _ in range(2):
                with multiprocessing.get_context({method!r}).Pool(1, maxtasksperchild=1) as pool:
                    print(pool.map(work, range(2), chunksize=1))
    """)
    debugger.start().stop()
    helper.edit("n - 0", "n + 1")
    job.edit("return divide(n)", "return divide(n) + 1")
    debugger.command("%retry")
    assert printed(debugger) == "[13, 7]\n" * 2 == job.run_undebugged().stdout
    assert "differ" not in console(debugger)


def test_an_operator_keeps_its_state(debugger, launch):
    job = launch("""
        from flowdap import Workflow

        class Total:
            def __init__(self):
                self.total = 0

            def __call__(self, text):
                self.total += int(text)
                return self.total

        if __name__ == "__main__":
            print(Workflow().source(["1", "2", "", "4"]).map(Total()).collect())
    """)
    debugger.start().stop()
    job.edit("int(text)", "int(text or 0)")
    job.edit("self.total = 0", "self.total = self.unused = 0")
    debugger.command("%retry")
    assert printed(debugger) == job.run_undebugged().stdout
    assert "live operators keep their state" in console(debugger)
    assert "to 1 worker and" in console(debugger)


def test_a_script_with_lambdas_and_no_guard(debugger, launch):
    job = launch("""
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        numbers = list(pool.map(lambda text: int(text), ["1", "", "3"]))
        def double(n):
            return n * 1  # @double
        print(list(pool.map(double, numbers)), list(pool.map(lambda n: n, numbers)))
    """)
    stop = debugger.start().stop()
    assert debugger.threads()[stop.thread].startswith("lambda_3 ")
    job.edit("pool = ", "import os\nNONE = os.environ.get('NO_SUCH_NAME', '7')\npool = ")
    job.edit("int(text)", "int(text or NONE)")
    job.edit("double(n)", "double(n, by=2)")
    job.edit("n * 1", "n * by")
    job.edit("lambda n: n", "lambda n: -n")
    debugger.command("%retry")
    assert printed(debugger) == job.run_undebugged().stdout


def test_a_lambda_keeps_its_name(debugger, launch):
    job = launch("""
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        for rows in [0], [1]:
            list(pool.map(lambda n: 1 / n, rows))
    """)
    debugger.start().stop()
    job.edit("pool = ", "\n\npool = ")
    job.edit("1 / n", "1 / (n - 1)")
    debugger.command("%retry")
    stop = debugger.stop()
    assert (stop.line, stop["n"]) == (6, "1")
    assert debugger.threads()[stop.thread].startswith("lambda_4 ")


def test_a_running_main_is_said_to_end_on_the_old_code(debugger, launch):
    job = launch("""
        from concurrent.futures import ThreadPoolExecutor
        def main():
            def work(n):
                return 1 // n
            print("old", list(ThreadPoolExecutor(1).map(work, [0])))
        main()
    """)
    debugger.start().stop()
    job.edit("1 // n", "n")
    debugger.command("%reload")
    assert "in progress" not in console(debugger)
    job.edit('"old"', '"new"')
    debugger.command("%retry")
    assert printed(debugger) == "old [0]\n"
    assert "A call of main is in progress, and ends on the old code" in console(debugger)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("n + 0", "n +", "job.py:4: invalid syntax"), ("range(4)", "range(5)", "never runs again")],
)
def test_a_bad_edit_refuses_the_resume_once(debugger, loop, old, new, reason):
    job, stop = loop
    job.edit("return total", "return -total")
    job.edit(old, new)
    with pytest.raises(Refused, match=reason):
        debugger.command("%reload")
    with pytest.raises(Refused, match=reason):
        stop.resume()
    debugger.stop().resume()
    assert printed(debugger) == "[0, 1, 2, 3]\n"
    assert "Going on with the old code of job.py" in console(debugger)


def test_a_save_and_a_step_change_nothing(debugger, loop):
    job, stop = loop
    job.edit("    total = n + 0", "    n += 10\n    total = n + 0")
    stop = stop.step()
    assert (stop.line, stop["work(1)"]) == (job.line("here"), "1")
    stop.resume()
    assert printed(debugger) == "[0, 11, 12, 13]\n"


def test_several_edits_and_a_revert(debugger, loop):
    job, stop = loop
    for old, new, result in ("0", "1", "2"), ("1", "20", "21"), ("20", "0", "1"):
        job.edit(f"n + {old}", f"n + {new}")
        debugger.command("%reload")
        assert stop["work(1)"] == result
    assert debugger.command("%reload") == "No saved edit is waiting."
    assert console(debugger).count("Applied the edit of job.py (work)") == 3


def test_reload_while_the_job_runs(debugger, launch, gates):
    job = launch("""
        import gates, multiprocessing
        def work(n):
            gates.open("begun")
            gates.wait("go")
            return n
        if __name__ == "__main__":
            print(multiprocessing.get_context("fork").Pool(1).map(work, [1, 2]))
    """)
    debugger.start()
    gates.wait("begun")
    job.edit("return n", "return -n")
    debugger.command("%reload")
    gates.open("go")
    assert printed(debugger) == "[1, -2]\n"


def test_a_worker_that_loads_the_saved_text_is_reported(debugger, launch, gates):
    job = launch("""
        import gates, multiprocessing
        def work(n):
            return n
        if __name__ == "__main__":
            gates.open("begun")
            gates.wait("go")
            print(work(1), multiprocessing.get_context("spawn").Pool(1).map(work, [1]))
            gates.wait("end")
            print(work(1))
    """)
    debugger.start()
    gates.wait("begun")
    job.edit("return n", "return -n")
    gates.open("go")
    debugger.wait_for_output("1 [-1]")
    debugger.wait_for_output("workers now differ", "console")
    debugger.command("%reload")
    gates.open("end")
    assert printed(debugger) == "1 [-1]\n-1\n"
    assert "job.py (work)" in console(debugger)


@pytest.mark.parametrize("resends", [True, False])
@pytest.mark.parametrize("addition", ["\n    n += 0\n", "\n    n +=\n"], ids=["applied", "refused"])
def test_breakpoints_follow_their_lines(debugger, launch, resends, addition):
    job = launch(LOOP)
    [before] = debugger.break_at(job, "here", hitCondition="% 2")
    stop = debugger.start().stop()
    job.edit("def work(n):\n", f"def work(n):\n{addition}")
    if resends:
        [after] = debugger.break_at(job, "here", hitCondition="% 2")
        assert (after["id"], after["line"]) == (before["id"], job.line("here"))
    else:
        debugger.event("breakpoint", where=lambda b: b["breakpoint"]["line"] == job.line("here"))
    assert stop.line == job.line("here")
    if "0" not in addition:
        with pytest.raises(Refused):
            stop.resume()
        debugger.stop()
    stop = stop.resume().stop()
    assert (stop.line, stop["n"]) == (job.line("here"), "3")
    assert stop.body["hitBreakpointIds"] == [before["id"]]


def test_a_breakpoint_on_a_new_line(debugger, loop):
    job, stop = loop
    job.edit("    return", "    total *= 10  # @new\n    return")
    [breakpoint] = debugger.break_at(job, "new")
    assert breakpoint["verified"]
    stop = stop.resume().stop()
    assert (stop.line, stop["n"]) == (job.line("new"), "1")


@pytest.mark.parametrize(
    ("header", "encoding", "newline", "indent"),
    [("", "utf-8-sig", "\r\n", "    "), ("# coding: latin-1\n", "latin-1", "\n", "\t")],
)
def test_files_as_people_save_them(debugger, tmp_path, header, encoding, newline, indent):
    (tmp_path / "mes données").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "mes données")
    path = tmp_path / "link" / "tâche 1.py"

    def save(body):
        text = (
            f"{header}import multiprocessing\ndef work(n):\n{body}\nif __name__ == '__main__':\n"
            "\tprint(ascii(multiprocessing.get_context('spawn').Pool(1).map(work, [0, 1])))\n"
        )
        path.write_text(text.replace("\t", indent), encoding, newline=newline)

    save("\treturn 'é' * n")
    line = 3 + bool(header)
    debugger.launch(program=str(path))
    wanted = [{"line": line, "condition": "n == 0"}]
    debugger.request("setBreakpoints", source={"path": str(path)}, breakpoints=wanted)
    debugger.start().stop()
    save("\tn += n\n\treturn 'è' * n")
    debugger.command("%retry")
    stop = debugger.stop()
    assert (stop.line, stop.frames[0]["source"]["path"]) == (line + 1, str(path))
    stop.resume()
    assert printed(debugger) == ascii(["", "èè"]) + "\n"


def test_a_file_that_pytest_has_rewritten(debugger, script, tmp_path):
    test = script(
        """
        from concurrent.futures import ThreadPoolExecutor
        def work(n):
            return 1 // n
        def test_work():
            assert list(ThreadPoolExecutor(1).map(work, [0])) == [5]
        def test_later():
            assert work(0) == 0
        """,
        "test_job.py",
    )
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    debugger.launch(module="pytest", args=[str(test.path)], cwd=str(tmp_path), env=environment)
    debugger.start().stop()
    test.edit("1 // n", "5")
    test.edit("== 0", "== 5")
    debugger.command("%retry")
    assert "2 passed" in printed(debugger)


def test_a_zip_that_workers_import_after_the_edit(debugger, launch, script, tmp_path):
    helper = script("def divide(n):\n    return 12 // n\n", "source/helper.py")
    shutil.make_archive(tmp_path / "code", "zip", tmp_path / "source")
    launch("""
        import multiprocessing, sys
        sys.path.append("code.zip")
        def work(n):
            from helper import divide
            return divide(n)
        if __name__ == "__main__":
            pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
            print(pool.map(work, [0, 1], chunksize=1))
    """)
    stop = debugger.start().stop()
    assert stop.frames[0]["source"]["path"] == str(helper.path)
    helper.edit("def divide(n):", "ONE = 1\ndef divide(n):\n    n += ONE")
    debugger.command("%retry")
    assert printed(debugger) == "[12, 6]\n"


def test_spark_s_copies_and_later_tasks(debugger, script):
    require("pyspark")
    helper = script("def divide(n):\n    return 12 // n\n", "library/helper.py")
    job = script("""
        import math
        from pyspark.sql import SparkSession
        from pyspark.sql.functions import udf
        from helper import divide

        spark = SparkSession.builder.getOrCreate()
        START = int(spark.conf.get("spark.start"))
        rows = spark.range(0, 3, 1, 3).select(udf(lambda n: divide(n), "long")("id"))
        for _ in range(2):
            print([value for (value,) in rows.collect()])
    """)
    options = ["--master", "local[1]", "--py-files", str(helper.path)]
    options += ["--driver-java-options", "-XX:TieredStopAtLevel=1"]
    for each in "ui.enabled=false", "python.worker.reuse=false", "start=100":
        options += ["--conf", f"spark.{each}"]
    debugger.launch(
        command=[str(Path(sys.executable).with_name("spark-submit")), *options, str(job.path)],
        cwd=str(job.path.parent),
        env={"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable},
    )
    stop = debugger.start().stop()
    assert stop.frames[0]["source"]["path"] == str(helper.path)
    helper.edit("def divide(n):", "ONE = 1\ndef divide(n):\n    n += ONE")
    job.edit("divide(n)", "divide(n) + START + math.isqrt(0)")
    debugger.command("%retry")
    assert printed(debugger).count("[112, 106, 104]") == 2


def test_a_failure_from_before_an_edit_says_so(debugger, launch):
    job = launch(LOOP.replace("n + 0", "n // 0"))
    thread = debugger.start().stop().thread
    assert "edit" not in debugger.request("exceptionInfo", threadId=thread)["description"]
    job.edit("n // 0", "n // 1")
    debugger.command("%reload")
    description = debugger.request("exceptionInfo", threadId=thread)["description"]
    assert "before your last edit" in description
