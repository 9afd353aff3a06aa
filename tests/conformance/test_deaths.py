"""A worker that dies or hangs, on every engine. Each job has a session of its own."""

import re

import pytest

from tests.conformance.shared import launch_keys
from tests.support.debugger import Debugger, Script


@pytest.fixture
def launch(engine, tmp_path):
    debugger = Debugger(tmp_path / "adapter.stderr", prefix=engine.prefix)
    Script(tmp_path / "engine.py", engine.source)

    def launch(script, **env):
        keys = launch_keys(engine, tmp_path)
        return debugger.launch(script, **keys | {"env": keys["env"] | env}).start()

    yield launch
    debugger.close()


def test_a_hang_and_then_a_segfault_are_reported_with_their_row_and_stack(
    launch, job, gates, engine
):
    script = job("""
        import ctypes, gates, resource

        def crash():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)  # @crash

        def work(n):
            if n == 3:
                gates.wait("seen")  # @hang
                crash()  # @call
            return n
    """)
    debugger = launch(script, FLOWDAP_HANG_SECONDS="0.5")
    debugger.wait_for_output(f"line {script.line('hang')}, in work", "console")
    assert "row = 3\n" in debugger.output("console")
    gates.open("seen")

    debugger.wait_for_output("Segmentation fault.", "console")
    hang, _, death = debugger.output("console").partition("Died: ")
    assert hang.count("row = 3\n") == 1
    assert re.match(r"worker \d \(pid \d+\) in work, at its row [1-4]", death)
    frames = re.findall(r'File "(.*)", line (\d+)', death)[:2]
    assert frames == [(str(script.path), str(script.line(each))) for each in ("call", "crash")]
    assert ("row = 3\n" if engine.keeps_rows else "no longer has the row") in death
    assert not engine.locates_deaths or all(name in death for name in engine.location)
    assert "Fatal Python error" not in debugger.output("stderr")
