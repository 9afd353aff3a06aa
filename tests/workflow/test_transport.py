"""Rows are spread, sent promptly and held back. Where one of these fails, its test hangs."""

import itertools
import multiprocessing
import os
import signal
import socket
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from flowdap import Workflow, WorkflowError
from flowdap.workflow.processes.links import Endpoint

pytestmark = pytest.mark.usefixtures("forked")


def test_a_small_input_reaches_every_worker_of_every_stage() -> None:
    first = Workflow().source(range(8)).map(lambda _: os.getpid(), workers=2)
    pids = first.map(lambda pid: (pid, os.getpid()), workers=4).collect()
    assert [len(set(stage)) for stage in zip(*pids, strict=True)] == [2, 4]


def test_a_few_keys_reach_every_worker() -> None:
    pids = Workflow().source("abc").reduce_by(str, lambda *_: os.getpid(), 0, workers=3)
    assert len({pid for _, pid in pids.collect()}) == 3


def test_rows_do_not_wait_for_a_stalled_source() -> None:
    arrived = multiprocessing.Event()

    def stalling() -> Iterator[int]:
        yield from range(5001)
        arrived.wait()

    Workflow().source(stalling).map(lambda n: arrived.set() if n == 5000 else None).collect()


def test_rows_do_not_wait_for_a_stalled_udf() -> None:
    arrived = multiprocessing.Event()
    rows = Workflow().source(range(5002)).map(lambda n: arrived.wait() if n == 5001 else n)
    rows.map(lambda n: arrived.set() if n == 5000 else None).collect()


def test_a_held_worker_does_not_hold_its_siblings() -> None:
    finished = multiprocessing.Event()

    def hold_first(n: int) -> None:
        if n == 0:
            finished.wait()
        elif n == 99_999:
            finished.set()

    assert len(Workflow().source(range(100_000)).map(hold_first, workers=2).collect()) == 100_000


def test_a_source_never_runs_far_ahead() -> None:
    done = multiprocessing.RawValue("q", 0)
    leads = []

    def watching() -> Iterator[int]:
        for n in range(200_000):
            leads.append(n - done.value)
            yield n

    def slow(n: int) -> None:
        sum(range(100))
        done.value = n

    flow = Workflow()
    flow.source(watching).sink(slow)
    flow.run()
    assert max(leads) < 20_000


def test_an_endless_flat_map_streams() -> None:
    endless = Workflow().source([0]).flat_map(itertools.count)
    with pytest.raises(WorkflowError, match="ZeroDivisionError"):
        endless.map(lambda n: 1 / (n - 50_000)).collect()


def test_a_diamond_of_large_rows_does_not_deadlock() -> None:
    rows = Workflow().source((n, bytes(500_000)) for n in range(40))
    pairs = rows.map(tuple, workers=2).union(rows).join(rows, lambda row: row[0], workers=2)
    assert sorted(pairs.map(lambda pair: pair[0][0]).collect()) == sorted([*range(40)] * 2)


def test_a_source_is_read_on_the_callers_thread() -> None:
    with closing(sqlite3.connect(":memory:")) as database:
        assert Workflow().source(database.execute("select 1")).map(list).collect() == [[1]]


@pytest.mark.filterwarnings("ignore:.*is multi-threaded")
def test_a_flow_runs_off_the_main_thread() -> None:
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(Workflow().source([1]).map(str).collect).result() == ["1"]


def test_the_default_socket_timeout_does_not_apply() -> None:
    socket.setdefaulttimeout(0)
    try:
        assert len(Workflow().source(range(10_000)).map(str).collect()) == 10_000
    finally:
        socket.setdefaulttimeout(None)


def test_large_rows_survive_a_hail_of_signals() -> None:
    def under_hail(row: bytes) -> bytes:
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
        return row

    rows = [os.urandom(2_000_000) for _ in range(6)]
    assert Workflow().source(rows).map(under_hail).map(under_hail).collect() == rows


def test_a_message_may_have_more_parts_than_one_system_call_takes() -> None:
    parts = [b"%d," % n for n in range(3000)]
    near, far = socket.socketpair()
    with near, far, ThreadPoolExecutor(1) as pool:
        pool.submit(Endpoint(near).write, *parts)
        assert Endpoint(far).read() == b"".join(parts)


def test_a_map_from_small_rows_to_large_never_runs_far_ahead() -> None:
    done = multiprocessing.RawValue("q", 0)

    def load(n: int) -> tuple[int, int, bytes]:
        return n, n - done.value, bytes(20_000)

    def use(row: tuple[int, int, bytes]) -> int:
        done.value, lead, _ = row
        return lead

    assert max(Workflow().source(range(5000)).map(load).map(use).collect()) < 100


def test_nor_does_a_source_whose_rows_turn_large() -> None:
    seen, done = multiprocessing.Semaphore(0), multiprocessing.RawValue("q", 0)

    def turning() -> Iterator[tuple[int, int, bytes]]:
        yield from itertools.repeat((0, 0, b""), 20_000)
        for _ in range(3):
            yield -1, 0, bytes(100_000)
            seen.acquire()
        for n in range(500):
            yield n, n - done.value, bytes(100_000)

    def use(row: tuple[int, int, bytes]) -> int:
        done.value, lead, _ = row
        if done.value < 0:
            seen.release()
        return lead

    assert max(Workflow().source(turning).map(use).collect()) < 100
