import os
import subprocess
import sys
import textwrap
from functools import partial

import pexpect
import pytest

from tests.conformance.engines import ENGINES
from tests.support.dap import PATIENCE_SECONDS

FLOWDAP = [sys.executable, "-m", "flowdap_adapter"]
RUN = [*FLOWDAP, "run"]


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path_factory, monkeypatch):
    """Where a run with no --record puts its recording."""
    folder = tmp_path_factory.mktemp("t")  # short, as engines put sockets there too
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def replay(run):
    return partial(run, subcommand="replay")


@pytest.fixture
def run(tmp_path):
    """Runs `flowdap run` to its end, with no terminal."""

    def run(*args, commands=(), stdin="", cwd=tmp_path, subcommand="run"):
        answers = [word for command in commands for word in ("-c", command)]
        return subprocess.run(
            [*FLOWDAP, subcommand, *answers, *args],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    return run


class Terminal(pexpect.spawn):
    def see(self, text):
        self.expect_exact(text)

    def await_prompt(self):
        self.see("\x1b[?2004h")  # bracketed paste goes on when the prompt takes the keyboard

    def enter(self, keys):
        self.await_prompt()
        self.send(keys + "\r")

    def finish(self):
        self.expect(pexpect.EOF)
        return self.wait()


@pytest.fixture
def terminal(tmp_path):
    """Starts `flowdap run` on a terminal of 24 rows, or a shell line in which that is "$@"."""
    started = []

    def start(*args, shell='exec "$@"'):
        options = {"cwd": tmp_path, "encoding": "utf-8", "timeout": PATIENCE_SECONDS}
        env = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
        started.append(Terminal("sh", ["-c", shell, "sh", *RUN, *args], env=env, **options))
        return started[-1]

    yield start
    for each in started:
        each.close(force=True)


@pytest.fixture
def pool_job(script):
    return script("""
        from concurrent.futures import ProcessPoolExecutor

        def halve(number):
            return number // 2  # @halve

        def score(record):
            n = record["id"]  # @first
            half = halve(n)  # @call
            return n + half  # @return

        if __name__ == "__main__":
            with ProcessPoolExecutor(2) as pool:
                print(sum(pool.map(score, [{"id": n} for n in range(10)])))
    """)


@pytest.fixture
def dirty_job(script):
    """Of its six rows, 1 and 4 fail. Their messages say `PRIVATE`, and its source does not."""

    def write(engine="workflow-fork"):
        return script(
            ENGINES[engine].source
            + textwrap.dedent("""
            def parse(n):
                text = str(n) if n % 3 != 1 else f"{n} " + "etavirp".upper()[::-1]
                value = int(text)  # @parse
                return value  # @return

            if __name__ == "__main__":
                print(sorted(n for n in run(parse, 6) if n is not None))
            """)
        )

    return write
