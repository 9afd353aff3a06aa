"""A debug session in the words of a user, so that tests read as a timeline."""

import re
import subprocess
import sys
import textwrap
from functools import cached_property

from tests.support.dap import PATIENCE_SECONDS, Adapter


class Script:
    """A file whose lines are known by `# @name` markers."""

    def __init__(self, path, source):
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")

    def line(self, marker):
        lines = self.path.read_text(encoding="utf-8").splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if re.search(rf"# @{marker}\b", line))
        return number

    def edit(self, old, new):
        """Saves the file with one piece of its text replaced."""
        text = self.path.read_text(encoding="utf-8")
        assert text.count(old) == 1
        self.path.write_text(text.replace(old, new), encoding="utf-8")

    def run_undebugged(self, *args):
        return subprocess.run(
            [sys.executable, str(self.path), *args],
            cwd=self.path.parent,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )


class Debugger(Adapter):
    def launch(self, script=None, /, **config):
        """The job starts on `start`."""
        self.request("initialize", adapterID="flowdap")
        self.request("launch", **({"program": str(script.path)} if script else {}), **config)
        self.event("initialized")
        return self

    def break_at(self, script, *markers, **options):
        """Replaces the file's breakpoints. Each is a marker, or a pair of marker and options."""
        pairs = [(each, options) if isinstance(each, str) else each for each in markers]
        wanted = [{"line": script.line(marker), **own} for marker, own in pairs]
        source = {"path": str(script.path)}
        return self.request("setBreakpoints", source=source, breakpoints=wanted)["breakpoints"]

    def break_in(self, *names, **options):
        wanted = [{"name": name, **options} for name in names]
        return self.request("setFunctionBreakpoints", breakpoints=wanted)["breakpoints"]

    def start(self):
        self.request("configurationDone")
        return self

    def next_stop(self):
        """None if the job ends first."""
        event = self.event("stopped", "terminated")
        return Stop(self, event["body"]) if event["event"] == "stopped" else None

    def stop(self):
        stop = self.next_stop()
        assert stop, "the job ended without stopping:\n" + self.transcript()
        return stop

    def each_stop(self):
        """Continues from each stop once the caller is done with it, until the job ends."""
        while stop := self.next_stop():
            yield stop
            stop.resume()

    def finish(self):
        """Waits for the job to end with no further stop, and returns its status."""
        stop = self.next_stop()
        assert stop is None, f"unexpected stop: {stop.body} at {stop.frames[:1]}"
        return self.exit_code

    @property
    def exit_code(self):
        return self.events("exited")[-1]["exitCode"]

    def threads(self):
        return {each["id"]: each["name"] for each in self.request("threads")["threads"]}

    def output(self, category="stdout"):
        bodies = self.events("output")
        return "".join(body["output"] for body in bodies if body["category"] == category)

    def wait_for_output(self, text, category="stdout"):
        self.wait_until(lambda: text in self.output(category))

    def command(self, line):
        return self.request("evaluate", expression=line, context="repl")["result"]

    def variables(self, reference, **paging):
        found = self.request("variables", variablesReference=reference, **paging)["variables"]
        return {each["name"]: each for each in found}


class Stop:
    """One thread while the job is stopped."""

    def __init__(self, debugger, body):
        self.debugger = debugger
        self.body = body
        self.reason = body.get("reason")
        self.thread = body["threadId"]

    def on_thread(self, thread):
        return Stop(self.debugger, {"threadId": thread})

    @cached_property
    def frames(self):
        return self.debugger.request("stackTrace", threadId=self.thread)["stackFrames"]

    @property
    def line(self):
        return self.frames[0]["line"]

    @property
    def names(self):
        return [frame["name"] for frame in self.frames]

    def evaluate(self, expression, frame=0, context="repl"):
        arguments = {"frameId": self.frames[frame]["id"], "context": context}
        return self.debugger.request("evaluate", expression=expression, **arguments)

    def __getitem__(self, expression):
        return self.evaluate(expression)["result"]

    def scopes(self, frame=0):
        found = self.debugger.request("scopes", frameId=self.frames[frame]["id"])["scopes"]
        return {scope["name"]: scope["variablesReference"] for scope in found}

    def values(self, scope, frame=0):
        variables = self.debugger.variables(self.scopes(frame)[scope])
        return {name: variable["value"] for name, variable in variables.items()}

    def resume(self):
        self.debugger.request("continue", threadId=self.thread)
        return self.debugger

    def step(self, command="next"):
        self.debugger.request(command, threadId=self.thread)
        return self.debugger.stop()
