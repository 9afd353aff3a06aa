"""`flowdap.debug()`: the terminal's prompt, in a notebook's cell."""

import contextvars
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from flowdap import cpython, joining, udfs
from flowdap.enabling import ADAPTER, enable
from flowdap.wire.handshake import CUE, RUN_VARIABLE


@contextmanager
def debug(*breakpoints: str) -> Iterator[None]:
    """Stops at these, given as for `-b`, and at failing rows, for as long as the block lasts."""
    enable()
    assert udfs.debugger is not None
    with udfs.debugger.unobserved():
        joining.take_stock()
        prompt = _Prompt(breakpoints)
    try:
        yield
    except BaseException as error:
        cpython.hide_current_frame(error)
        raise
    finally:
        with udfs.debugger.unobserved():
            prompt.close()


class _Prompt:
    """`flowdap attach` in a process of its own, whose questions go to `input`."""

    def __init__(self, breakpoints: tuple[str, ...]) -> None:
        options = [f"--break={each}" for each in breakpoints]
        self._process = subprocess.Popen(
            [*ADAPTER, "flowdap_adapter", "attach", "--piped", *options, str(os.getpid())],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {RUN_VARIABLE: "", "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,
        )
        said = []
        for line in self._process.stderr or ():
            if line.startswith(CUE):
                break
            said.append(line)
        else:
            self._process.communicate()
            raise RuntimeError("".join(said).removeprefix("flowdap: ").strip())
        sys.stdout.write("".join(said))
        self._done: SimpleQueue[None] = SimpleQueue()
        # A kernel finds the cell that a thread speaks for in its context.
        context = contextvars.copy_context()
        cpython.start_hidden_thread(lambda: context.run(self._converse))

    def close(self) -> None:
        self._process.terminate()
        self._done.get()
        with suppress(OSError, ValueError):
            self._process.communicate()

    def _converse(self) -> None:
        answers = self._process.stdin
        assert answers is not None
        try:
            for line in self._process.stderr or ():
                if not line.startswith(CUE):
                    print(line, end="", flush=True)
                    continue
                try:
                    answer = input(json.loads(line.removeprefix(CUE)))
                except Exception:  # there is nobody to ask, as when a notebook runs in a batch
                    answer = "q"
                with suppress(OSError):
                    print(json.dumps(answer), file=answers, flush=True)
        finally:
            self._done.put(None)
