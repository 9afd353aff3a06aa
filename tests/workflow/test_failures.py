"""Whatever goes wrong, the run ends with an error that names the operator and the cause."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import pytest

from flowdap import Workflow, WorkflowError
from flowdap.workflow import outbox

pytestmark = pytest.mark.usefixtures("forked")


class UnpicklableError(Exception):
    def __init__(self) -> None:
        super().__init__("holds a lock")
        self.lock = threading.Lock()


class Unloadable:
    def __reduce__(self) -> tuple[Any, ...]:
        return int, ("not a number",)


def throw(error: BaseException) -> None:
    raise error


def die_in_mid_write() -> None:
    def send_half(connection: socket.socket, data: bytes, *_: int) -> None:
        connection.send(data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    socket.socket.sendall = send_half  # type: ignore[method-assign, assignment]


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: next(iter(())), "StopIteration"),
        (lambda: sys.exit(0), "SystemExit: 0"),
        (lambda: throw(KeyboardInterrupt()), "KeyboardInterrupt"),
        (lambda: throw(UnpicklableError()), "UnpicklableError: holds a lock"),
        (lambda: throw(ValueError("long" * 500_000)), "ValueError: longlong"),
        (threading.Lock, "a row that it produced cannot be pickled"),
        (lambda: os._exit(0), "died with exit status 0"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by SIGKILL"),
        (die_in_mid_write, "killed by SIGKILL"),
    ],
)
def test_a_workers_mishap(mishap: Callable[[], object], cause: str) -> None:
    rows = Workflow().source(range(10**12))
    rows = rows.map(lambda n: mishap() if n == 3000 else n, name="fragile", workers=2)
    with pytest.raises(WorkflowError, match=rf"'fragile\w*' failed.* worker [12] of 2 .*{cause}"):
        rows.collect()


def test_the_traceback_is_the_users_alone() -> None:
    with pytest.raises(WorkflowError) as caught:
        Workflow().source([0]).map(lambda n: throw(ValueError(n))).collect()
    files = [line for line in str(caught.value).splitlines() if line.startswith("  File")]
    assert [__file__ in line for line in files] == [True, True]


def test_a_row_that_cannot_be_unpickled() -> None:
    rows = Workflow().source([Unloadable()])
    with pytest.raises(WorkflowError, match=r"collect\(\) failed: .* cannot be unpickled"):
        rows.collect()
    with pytest.raises(WorkflowError, match=r"'reader' failed .* cannot be unpickled"):
        rows.map(str, name="reader").collect()


def test_an_unhashable_key() -> None:
    with pytest.raises(WorkflowError, match="returned an unusable key: unhashable type: 'list'"):
        Workflow().source([[1]]).reduce_by(lambda row: row, max, 0).collect()


def test_a_sources_exception() -> None:
    def broken() -> Iterator[int]:
        yield 1
        raise OSError("disk on fire")

    with pytest.raises(WorkflowError, match="source 'broken' failed: OSError: disk on") as caught:
        Workflow().source(broken).map(str).collect()
    assert isinstance(caught.value.__cause__, OSError)


def test_a_sources_unpicklable_row() -> None:
    with pytest.raises(WorkflowError, match=r"source 'locks' failed: .* cannot be pickled"):
        Workflow().source([threading.Lock()], name="locks").map(str).collect()


def test_a_failure_ends_a_source_that_waits_forever() -> None:
    def waiting() -> Iterator[int]:
        yield 0
        threading.Event().wait()

    with pytest.raises(WorkflowError, match="ZeroDivisionError"):
        Workflow().source(waiting).map(lambda n: 1 / n).collect()


def test_a_death_is_noticed_while_the_workers_own_child_lives() -> None:
    released, release = os.pipe()

    def leave_a_child(_: object) -> None:
        if os.fork() == 0:
            os.read(released, 1)
        os._exit(3)

    try:
        with pytest.raises(WorkflowError, match="died with exit status 3"):
            Workflow().source([0]).map(leave_a_child).collect()
    finally:
        os.write(release, b".")
        os.close(released)
        os.close(release)


def test_an_interrupt_that_leaves_a_lock_held_still_ends_the_run() -> None:
    def interrupt_with_lock(frame: FrameType, event: str, function: Any) -> None:
        is_outbox = frame.f_code.co_filename == outbox.__file__
        if is_outbox and event == "c_return" and function.__name__ == "acquire":
            time.sleep(3 * outbox.LINGER_SECONDS)  # lets the other thread come for the lock too
            raise KeyboardInterrupt

    def rows() -> Iterator[int]:
        sys.setprofile(interrupt_with_lock)
        yield from range(100)

    try:
        with pytest.raises(KeyboardInterrupt):
            Workflow().source(rows).map(str).collect()
    finally:
        sys.setprofile(None)
