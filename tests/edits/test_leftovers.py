"""Whatever an edit does not reach, the user is told of."""

import shutil

import pytest

from flowdap.edits import version_of_source
from flowdap_adapter.edits.planning import leftovers, plan_edit
from tests.edits.test_editor import sides
from tests.edits.test_sessions import console, printed
from tests.support.dap import Refused

CONFIG = "SCALE = «1¦2»\ndef scale(): return SCALE"
INIT = "class Op:\n def __init__(self): self.n = {}".format


def notes(job, calls=()):
    texts, edits = {}, {}
    for path, template in {"/cfg.py": CONFIG, "/job.py": job}.items():
        old, texts[path] = (each.encode() for each in sides(template))
        if old != texts[path]:
            edits[path] = plan_edit(path, {version_of_source(old): old}, texts[path])
    return leftovers(edits, texts, calls)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (INIT("«1¦2»"), "live operators keep their state."),
        ("from cfg import SCALE as S\n" + INIT("S"), "made from the old SCALE"),
        ("import cfg\n" + INIT("cfg.scale()"), "made from the old SCALE"),
        ("from cfg import *\nTWICE = SCALE * 2\n" + INIT("TWICE"), "made from the old SCALE"),
        (INIT("self.load()\n def load(self): return «1¦2»"), "made from the old Op.load"),
        ("from cfg import scale\nT = scale()", "T keeps any value that the old SCALE"),
        ("def load():\n global T\n T = «1¦2»", "T keeps what load has put"),
        ("T = {}\ndef load(): T['a'] = «1¦2»", "T keeps what load has put"),
        ("def init(): seed(«1¦2»)\ndef main(): Pool(2, init)", "initializer init"),
        ("import cfg\nExecutor(initializer=partial(cfg.scale))", "initializer cfg.scale"),
    ],
)
def test_what_keeps_an_old_value(job, words):
    [note] = notes(job)
    assert words in note


def test_an_ordinary_fix_needs_no_note():
    job = "import cfg\ndef f(x): return cfg.SCALE + «1¦2»\ndef main(): Pool(2).map(f, [])\nmain()"
    assert notes(job, [("/job.py", "main", False, False)]) == []


def test_a_constant_that_main_has_passed_on(debugger, launch):
    job = launch("""
        import functools, multiprocessing
        SCALE = 1
        def work(n, scale):
            return scale // n
        def main():
            pool = multiprocessing.get_context("fork").Pool(1)
            print(pool.map(functools.partial(work, scale=SCALE), [0]))
        main()
    """)
    debugger.start().stop()
    job.edit("scale // n", "scale")
    job.edit("SCALE = 1", "SCALE = 2")
    debugger.command("%retry")
    assert printed(debugger) == "[1]\n"
    assert "main is in progress. Whatever it has made from the old SCALE" in console(debugger)
    assert "forked" not in console(debugger)


def test_an_override_of_a_method_that_was_taken(debugger, launch):
    job = launch("""
        from concurrent.futures import ThreadPoolExecutor
        class Base:
            def run(self, n):
                return 1 // n
        class Op(Base):
            pass
        list(ThreadPoolExecutor(1).map(Op().run, [0]))
    """)
    debugger.start().stop()
    job.edit("pass", "def run(self, n): return n")
    debugger.command("%reload")
    assert "still calls the old Base.run" in console(debugger)


def test_a_process_that_runs_no_udf(debugger, launch):
    job = launch("""
        import multiprocessing, signal
        def work():
            signal.pause()
        context = multiprocessing.get_context("fork")
        (ended := context.Process(target=int)).start()
        ended.join()
        (child := context.Process(target=work, daemon=True)).start()
        print()  # @here
    """)
    debugger.break_at(job, "here")
    stop = debugger.start().stop()
    job.edit("signal.pause()", "pass")
    debugger.command("%reload")
    assert f"Process {stop['child.pid']}, forked at job.py:7, keeps the old" in console(debugger)
    assert console(debugger).count("forked") == 1


def test_a_library_file(debugger, script):
    library = script("def one():\n    return 1  # @here\n", "site-packages/library.py")
    job = script("import library\ndef two(): return 2\nprint(library.one(), two())\n")
    debugger.launch(job, justMyCode=False, env={"PYTHONPATH": str(library.path.parent)})
    debugger.break_at(library, "here")
    stop = debugger.start().stop()
    library.edit("return 1", "return 10")
    job.edit("return 2", "return 20")
    with pytest.raises(Refused, match="is library code"):
        stop.resume()
    debugger.stop().resume()
    assert printed(debugger) == "1 20\n"
    assert "goes on with its old code" in console(debugger)


def test_the_original_of_a_stale_zip(debugger, launch, script, tmp_path):
    helper = script("def divide(n):\n    return 12 // n  # @here\n", "source/helper.py")
    shutil.make_archive(tmp_path / "code", "zip", tmp_path / "source")
    helper.edit("12", "24")
    launch("""
        import sys
        from concurrent.futures import ThreadPoolExecutor
        sys.path.append("code.zip")
        from helper import divide
        list(ThreadPoolExecutor(1).map(divide, [0]))
    """)
    debugger.break_at(helper, "here")
    assert "code.zip" in debugger.start().stop().frames[0]["source"]["path"]
    debugger.wait_for_output("whose original was not found", "console")
    helper.edit("// n", "+ n")
    with pytest.raises(Refused, match="did not match"):
        debugger.command("%retry")
