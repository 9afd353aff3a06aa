"""What the agent knows of each thread of the job."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from queue import SimpleQueue
from types import FrameType
from typing import TYPE_CHECKING, Any

from flowdap import cpython, origins
from flowdap.agent.clocks import Meter, Task
from flowdap.agent.gate import is_gate
from flowdap.agent.routes import Seat

if TYPE_CHECKING:
    from flowdap.agent.spares import Spare
    from flowdap.agent.steps import Step

Errand = Callable[[], None]


class JobThread:
    """As a context manager: the thread is on the agent's business, so nothing in it may stop."""

    def __init__(self, number: int, ident: int, *, is_ours: bool) -> None:
        self.number = number
        self.ident = ident
        self.is_ours = is_ours
        self.busy = int(is_ours)
        self.seats: list[Seat] = []
        self.step: Step | None = None
        self.ticket: int | None = None
        """Of the hit that the coordinator has yet to release."""
        self.held_at: FrameType | None = None
        self.evidence: Mapping[str, Any] = {}
        """What the thread has stopped for: an `error`, or the value that a UDF `returned`."""
        self.post_mortem: list[tuple[FrameType, int]] = []
        """The frames that it has left, which are shown in place of the thread's own."""
        self.has_been_held = False
        self.held, self.idle = Meter(), Meter()
        """Neither is compute or transfer. It is idle while its task waits for another, and each
        task counts that from nil."""
        self.task: Task | None = None
        self.spares: tuple[Spare, ...] = ()
        self.streak: Spare | None = None
        """The only spare, for as long as nothing happens. Tasks then pass it unexamined."""
        self.is_on_errand = False
        self.mailbox: SimpleQueue[Errand | None] = SimpleQueue()
        """Read while the thread is held. None only wakes it."""

    def __enter__(self) -> None:
        self.busy += 1

    def __exit__(self, *_: object) -> None:
        self.busy -= 1

    @contextmanager
    def holding(self) -> Iterator[None]:
        """The debugger keeps the thread from its work, perhaps in the middle of a timed call."""
        try:
            with self.held:
                yield
        finally:
            self.streak = None
            for seat in self.seats:
                seat.token, seat.slow = None, -1

    def call_to_attention(self) -> None:
        """Sends the thread's next UDF call through the gate's slow path."""
        for seat in self.seats:
            seat.token = None

    def leave_to_parent(self) -> None:
        """After a fork. The gates and marks that the child has inherited must not write for it."""
        self.task, self.spares, self.streak = None, (), None
        self.call_to_attention()
        for seat in self.seats:
            seat.reset()


class Threads:
    def __init__(self, inherited: FrameType | None = None) -> None:
        self._local = threading.local()
        self._numbers = itertools.count(1)
        self._by_number: dict[int, JobThread] = {}
        self._by_ident: dict[int, JobThread] = {}
        # After a fork, these belong to the parent's story, unless the user's code forked itself.
        self._inherited = {
            frame for frame in cpython.stack(inherited) if not _is_users_or_ours(frame)
        }

    def __iter__(self) -> Iterator[JobThread]:
        return iter(list(self._by_number.values()))

    def get(self, number: int) -> JobThread | None:
        return self._by_number.get(number)

    def current(self) -> JobThread:
        thread: JobThread | None = getattr(self._local, "thread", None)
        if thread is None:
            is_ours = threading.get_ident() in cpython.hidden_threads
            thread = JobThread(next(self._numbers), threading.get_ident(), is_ours=is_ours)
            self._local.thread = self._by_ident[thread.ident] = thread
            if not is_ours:
                self._by_number[thread.number] = thread
        return thread

    def top_frame(self, thread: JobThread) -> FrameType | None:
        """None once the thread has ended."""
        return thread.held_at or self.top_frames().get(thread)

    def top_frames(self) -> dict[JobThread, FrameType]:
        """Of those that have not ended. A later thread may have the ident of one that has."""
        tops, latest = _tops(), list(self._by_ident.values())
        return {each: top for each in latest if (top := each.held_at or tops.get(each.ident))}

    def stack(self, top: FrameType | None) -> Iterator[FrameType]:
        return cpython.stack(top, self._inherited)

    def running_frames(self) -> dict[int, list[FrameType]]:
        """Of the job's threads. Nothing stops in ours."""
        tops = _tops()
        return {each: list(self.stack(tops[each])) for each in tops.keys() - cpython.hidden_threads}

    def forget(self, thread: JobThread) -> None:
        del self._by_number[thread.number]


def _tops() -> dict[int, FrameType]:
    """Without the agent's frames: one that held itself would keep the row alive, in a cycle."""
    tops = cpython.frames_by_thread()
    if threading.get_ident() in cpython.hidden_threads:
        del tops[threading.get_ident()]
        return tops
    own = cpython.stack(tops.pop(threading.get_ident()))
    outside = (
        each for each in own if is_gate(each) or not origins.is_ours(each.f_code.co_filename)
    )
    if top := next(outside, None):
        tops[threading.get_ident()] = top
    return tops


def _is_users_or_ours(frame: FrameType) -> bool:
    filename = frame.f_code.co_filename
    return origins.is_users(filename) or origins.is_ours(filename)
