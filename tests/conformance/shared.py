"""One debug session and one driver, which serve many tests in turn."""

import itertools
import os
import sys
import textwrap
from pathlib import Path

from flowdap_adapter.recording import Recording
from flowdap_adapter.recording.profile import Profile
from tests.support.debugger import Debugger, Script, Stop
from tests.support.gates import LIBRARY, eventually

END = "<end of script>\n"

MAIN = """

if __name__ == "__main__":
    import engine
    print(sorted(engine.run({udf}, {rows})))  # @run
"""


def environment(folder):
    return {
        "PYTHONPATH": os.pathsep.join([str(folder), LIBRARY]),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def launch_keys(engine, folder):
    own = engine.prepare(folder) if engine.prepare else {}
    return own | {"env": environment(folder) | own.get("env", {})}


class SharedDebugger(Debugger):
    """To a test it is a session of its own, in which `run` stands for `launch` and `start`."""

    def __init__(self, engine, folder):
        super().__init__(folder / "adapter.stderr", prefix=engine.prefix)
        self.engine = engine
        self.folder = folder
        self.is_running = False
        self._first_message = 0
        self._scripts_with_breakpoints = set()
        self._numbers = itertools.count(1)
        Script(folder / "engine.py", engine.source)
        os.mkfifo(requests := folder / "requests")
        self._requests = os.open(requests, os.O_RDWR)
        driver = str(Path(__file__).with_name("driver.py"))
        keys = launch_keys(engine, folder) | ({"record": "run"} if engine.records else {})
        self.launch(program=driver, args=[str(requests)], cwd=str(folder), **keys)
        self.start()

    def module(self, source):
        """A file that jobs can import. Workers may outlive a test, so each has a new name."""
        return Script(self.folder / f"module_{next(self._numbers)}.py", source)

    def run(self, script):
        self.is_running = True
        os.write(self._requests, f"{script.path}\n".encode())
        return self

    def break_at(self, script, *markers, **options):
        self._scripts_with_breakpoints.add(script)
        return super().break_at(script, *markers, **options)

    def next_stop(self):
        def untaken_stop():
            stops = (each for each in self._recent() if each.get("event") == "stopped")
            return any(each["seq"] not in self._taken for each in stops)

        self.wait_until(lambda: untaken_stop() or END in self.output())
        if untaken_stop():
            return Stop(self, self.event("stopped")["body"])
        self.is_running = False
        return None

    def finish(self):
        """Waits for the script to end with no further stop, and returns what it printed."""
        stop = self.next_stop()
        assert stop is None, f"unexpected stop: {stop.body} at {stop.frames[:1]}"
        return self.output().removesuffix(END).strip()

    def events(self, name):
        return [each.get("body") for each in self._recent() if each.get("event") == name]

    def profile(self, udf):
        """The UDF's tasks, once all that have begun are recorded as ended, and the whole."""

        def read():
            calls = self.node(udf)["calls"]
            profile = Profile.of(Recording.open(self.folder / "run"))
            tasks = [each for each in profile.tasks.values() if each.udf == udf]
            is_whole = sum(each.calls for each in tasks if not each.is_open) == calls
            return is_whole and (tasks, profile)

        return eventually(read)

    def node(self, udf):
        return next(each for each in self.request("flowdap/graph")["nodes"] if each["id"] == udf)

    def reset(self):
        for script in list(self._scripts_with_breakpoints):
            self.break_at(script)
        self._scripts_with_breakpoints.clear()
        self.break_in()
        self.request("setDataBreakpoints", breakpoints=[])
        self.request("setExceptionBreakpoints", filters=["udf", "contract", "uncaught"])
        self._first_message = len(self.messages)

    def close(self):
        os.close(self._requests)
        super().close()

    def _recent(self):
        return self.messages[self._first_message :]


class Lender:
    """Keeps one session for test after test. One that leaves its job unfinished takes it down."""

    def __init__(self, folders):
        self._folders = folders
        self._idle = None

    def lend(self, make_engine):
        """The body of a fixture."""
        shared = self._idle or SharedDebugger(make_engine(), self._folders.mktemp("driver"))
        self._idle = None
        yield shared
        if shared.is_running:
            shared.close()
        else:
            shared.reset()
            self._idle = shared

    def close(self):
        if self._idle:
            self._idle.close()
        self._idle = None


def write_job(path, source, udf, rows):
    return Script(path, textwrap.dedent(source) + MAIN.format(udf=udf, rows=rows))
