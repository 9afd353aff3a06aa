"""A user who does anything at any time to a real job, and what has to hold all the same."""

import json
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.chaos.clients import Caller, Editor
from tests.support.dap import PATIENCE_SECONDS, Refused
from tests.support.debugger import Script
from tests.support.gates import Gates, eventually, is_alive

SOURCE = Path(__file__).with_name("job.py").read_text()
RIGHT_OUTPUT = [[n, 1 + 2 * n * n] for n in range(8)]
HOSTS = {"enable": [], "run": ["-m", "flowdap_adapter", "run"], "launch": None}
ENGINES = "executor", "workflow", "pool", "threads"
PLACES = "helper", "loop", "first", "second", "driver"
OPTIONS = {}, {}, {"condition": "row['n'] == 3"}, {"hitCondition": "% 3"}, {"logMessage": "{row}"}


class Monkey:
    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.host, self.engine = list(HOSTS)[seed % len(HOSTS)], ENGINES[seed % len(ENGINES)]
        may_spawn = self.engine in ("pool", "executor") and self.random.random() < 0.2
        self.start_method = "spawn" if may_spawn else "fork"
        self.job = Script(folder / "job.py", SOURCE)
        self.saved = self.killed_workers = 0
        self.clients, self.client = [], None
        self.process = self.driver = self.coordinator = None

    def start(self):
        self.write("applied", "0")
        args = [self.engine, self.start_method]
        print(self.host, *args)
        if self.host == "launch":
            pause = self.random.choice(["job", "job", "worker"])
            self.client = self.new_editor().launch(self.job, args=args, pause=pause).start()
        else:
            with open(self.folder / "stderr", "w") as errors:
                command = [sys.executable, *HOSTS[self.host], self.job.path, *args]
                self.process = subprocess.Popen(
                    command, cwd=self.folder, stdin=subprocess.DEVNULL, stderr=errors
                )
        self.driver = psutil.Process(eventually(self.lines)[0])
        caller = self.new_caller()
        self.coordinator = psutil.Process(caller.peer)
        caller.close()

    def act(self):
        if self.coordinator and not self.client:
            self.attach()
        weights = WITH_CLIENT | AT_ANY_TIME if self.client else AT_ANY_TIME
        (action,) = self.random.choices(list(weights), list(weights.values()))
        print(action.__name__)
        action(self)
        time.sleep(self.random.choice([0, 0, 0.001, 0.005, 0.02]))  # varies what races with what

    def finish(self):
        Gates(self.folder).open("enough")
        if self.client and (self.host == "launch" or self.random.random() < 0.5):
            self.see_it_through()
        elif self.client:
            self.leave()
        eventually(lambda: not is_alive(self.driver))
        if self.process and (self.coordinator or self.host == "enable"):
            assert self.process.wait(PATIENCE_SECONDS) == 0

    def check(self):
        _, *rounds = self.lines()
        assert rounds[-1][-1], "the job did not get to its end"
        failures = [outcome for _, outcome, _ in rounds if isinstance(outcome, str)]
        assert len(failures) <= self.killed_workers
        for applied, outcome, _ in rounds:
            if outcome not in failures:
                assert [row[:2] for row in outcome] == RIGHT_OUTPUT
                assert all(applied <= row[2] <= self.saved for row in outcome), "old code ran"
        for client in self.clients:
            client.check()
        errors = [self.folder.joinpath("stderr").read_text()] if self.process else []
        errors += [self.clients[0].output("stderr")] if self.host == "launch" else []
        assert "Traceback" not in "".join(errors)

    def clean_up(self):
        if self.driver and is_alive(self.driver):
            for each in [*self.driver.children(recursive=True), self.driver]:
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(signal.SIGUSR1)
                    time.sleep(0.2)  # only a test that has failed gets here
                    each.kill()
            print((self.folder / "stacks").read_text())
        for client in self.clients:
            client.close()
        if self.process:
            self.process.wait(PATIENCE_SECONDS)

    # With a client

    def set_breakpoints(self):
        places = self.random.sample(PLACES, self.random.randrange(3))
        self.break_at({place: self.random.choice(OPTIONS) for place in places})

    def set_function_breakpoints(self):
        names = self.random.sample(["first", "second", "square"], self.random.randrange(2))
        self.client.send("setFunctionBreakpoints", breakpoints=[{"name": e} for e in names])

    def run_to_a_stop(self):
        self.break_at({self.random.choice(PLACES): {}})
        self.resume()
        self.client.settle()
        eventually(self.is_stopped)

    def pause(self):
        self.client.send("pause", threadId=self.thread)

    def pause_for_sure(self):
        self.client.settle()
        eventually(lambda: self.pause() or self.is_stopped())

    def resume(self):
        self.client.send("continue", threadId=self.thread)

    def step(self):
        threads = [each["id"] for each in self.client.request("threads")["threads"]]
        thread = self.random.choice(threads) if self.random.random() < 0.2 else self.thread
        self.client.send(self.random.choice(["next", "stepIn", "stepOut"]), threadId=thread)

    def look(self):
        with suppress(Refused):
            for frame in self.client.request("stackTrace", threadId=self.thread)["stackFrames"][:1]:
                for scope in self.client.request("scopes", frameId=frame["id"])["scopes"]:
                    self.client.send("variables", variablesReference=scope["variablesReference"])

    def evaluate(self):
        text = self.random.choice(["row", "1 / 0", "%workers", "%graph", "%all 1"])
        seq = self.client.send("evaluate", expression=text, context="repl")
        if self.random.random() < 0.3:
            self.client.send("cancel", requestId=seq)

    def retry(self):
        if self.random.random() < 0.5:
            self.client.send("evaluate", expression="%retry", context="repl")
            return
        with suppress(Refused):
            for frame in self.client.request("stackTrace", threadId=self.thread)["stackFrames"][:1]:
                self.client.send("restartFrame", frameId=frame["id"])

    def apply_an_edit(self):
        self.save_an_edit()
        self.client.request("evaluate", expression="%reload", context="repl")
        self.write("applied", str(self.saved))

    def leave(self):
        if self.host == "launch":  # that would end the job
            return
        client, self.client = self.client, None
        if self.random.random() < 0.5:
            client.vanish()
        else:
            client.send("disconnect")
            client.settle()

    # At any time

    def save_an_edit(self):
        self.saved += 1
        text = re.sub(r"0(?=]  # @(first|second))", str(self.saved), SOURCE)
        self.write("job.py", text.replace("ROWS = 8", "ROWS = 8" + "\n" * self.random.randrange(3)))

    def kill_a_worker(self):
        # A `multiprocessing.Pool` hangs on that, with no debugger too.
        if self.engine not in ("executor", "workflow"):
            return
        listed = self.client.request("flowdap/workers")["workers"] if self.client else []
        stopped = [each["pid"] for each in listed if each["threadId"] == self.thread]
        with suppress(psutil.NoSuchProcess):
            workers = [e for e in self.driver.children() if "tracker" not in str(e.cmdline())]
            if victims := [each for each in workers if each.pid in stopped] or workers:
                self.killed_workers += 1
                self.random.choice(victims).kill()

    def kill_the_coordinator(self):
        if self.coordinator:
            self.coordinator.kill()
            if isinstance(self.client, Editor) and self.host != "launch":
                self.client.event("terminated")
                self.client.settle()
            self.coordinator = self.client = None

    # Means

    @property
    def thread(self):
        return [{"threadId": 1}, *self.client.events("stopped")][-1]["threadId"]

    def is_stopped(self):
        return self.client.request("flowdap/workers")["stop"]

    def break_at(self, options):
        wanted = [{"line": self.job.line(place), **each} for place, each in options.items()]
        self.client.send("setBreakpoints", source={"path": str(self.job.path)}, breakpoints=wanted)

    def attach(self):
        client = self.new_editor() if self.random.random() < 0.3 else self.new_caller()
        client.request("initialize", adapterID="flowdap")

        def is_admitted():  # the last client's going may not have been noticed yet
            with suppress(Refused):
                return client.request("attach") is None

        eventually(is_admitted)
        client.send("configurationDone")
        self.client = client

    def see_it_through(self):
        """Continues from every stop, with the breakpoints as they are or with none."""
        client = self.client
        client.settle()
        self.resume()
        while client.event("stopped", "terminated")["event"] == "stopped":
            if self.random.random() < 0.1:
                self.break_at({})
                client.send("setFunctionBreakpoints", breakpoints=[])
            self.resume()
        client.settle()
        assert client.events("exited") == [{"exitCode": 0}]

    def new_editor(self):
        self.clients.append(Editor(self.folder / f"adapter-{len(self.clients)}.stderr"))
        return self.clients[-1]

    def new_caller(self):
        self.clients.append(Caller(next(self.folder.glob("flowdap-job-*/clients"))))
        return self.clients[-1]

    def write(self, name, text):
        (draft := self.folder / "draft").write_text(text)
        draft.replace(self.folder / name)

    def lines(self):
        with suppress(FileNotFoundError):
            return list(map(json.loads, (self.folder / "rounds").read_text().split("\n")[:-1]))


WITH_CLIENT = {
    **dict.fromkeys([Monkey.step, Monkey.run_to_a_stop, Monkey.resume], 10),
    **dict.fromkeys([Monkey.set_breakpoints, Monkey.retry, Monkey.look, Monkey.evaluate], 6),
    **dict.fromkeys([Monkey.pause, Monkey.pause_for_sure, Monkey.apply_an_edit], 4),
    **dict.fromkeys([Monkey.set_function_breakpoints, Monkey.leave], 3),
}
AT_ANY_TIME = {Monkey.save_an_edit: 3, Monkey.kill_a_worker: 3, Monkey.kill_the_coordinator: 0.7}
