"""What the gate and the engines need to keep time. `timekeeper` makes sense of it, if asked to."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from resource import struct_rusage

    from flowdap.agent.routes import Seat
    from flowdap.agent.stints import Stint
    from flowdap.agent.threads import JobThread
    from flowdap.udfs import NameTask

clock = perf_counter


class Meter:
    """Adds up the time that is spent in some state. Any thread may read it."""

    __slots__ = ("_depth", "_since", "total")

    def __init__(self) -> None:
        self.total = 0.0
        """Without the spell that is going on."""
        self._since: float | None = None
        self._depth = 0

    def switch(self, on: bool) -> None:
        since, self._since = self._since, (self._since or clock()) if on else None
        if since and not on:
            self.total += clock() - since

    def read(self) -> float:
        since = self._since
        return self.total + (clock() - since if since else 0)

    def __enter__(self) -> None:
        self._depth += 1
        self.switch(True)

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        self.switch(self._depth > 0)


class Task:
    """One of the engine's units of work, from the arrival of its input to the end of its output."""

    __slots__ = (
        *("_held_before", "_paused", "_paused_before"),
        *("name", "start", "stints", "thread", "usage"),
    )

    def __init__(self, thread: JobThread, paused: Meter, name: NameTask | None) -> None:
        self.start = clock()
        self.thread, self.name = thread, name
        self.stints: tuple[Stint, ...] = ()
        """A list would share the allocator's pools with rows, and scatter them task by task."""
        self.usage: struct_rusage | None = None
        """At its first call."""
        self._held_before, thread.idle.total = thread.held.total, 0.0
        self._paused, self._paused_before = paused, paused.read()

    @property
    def away(self) -> float:
        """For how long it could not get on. A task that waits for its input is held by a pause."""
        waited = self.thread.held.read() - self._held_before + self.thread.idle.read()
        paused = self._paused.read() - self._paused_before
        return waited if waited > paused else paused

    @property
    def has_stopped(self) -> bool:
        """Whether, since it began, its thread has been held or the job paused."""
        is_held = self.thread.held.read() > self._held_before
        return is_held or self._paused.read() > self._paused_before


class Stopwatch:
    """Times a call that leaves the user's code and comes back: to yield, or to draw an item."""

    __slots__ = ("_began", "_lap", "_on_slow", "_seat")

    def __init__(self, seat: Seat, on_slow: Callable[[float], None]) -> None:
        self._seat, self._on_slow = seat, on_slow
        self._began: float | None = None
        self._lap = 0.0

    def start(self) -> None:
        self._began = clock() - self._seat.held.total

    def stop(self) -> None:
        if self._began is not None:
            seat = self._seat
            seat.returned = now = clock()
            took, self._began = now - seat.held.total - self._began, None
            seat.seconds += took
            self._lap += took

    def end_row(self) -> None:
        self.stop()
        lap, self._lap = self._lap, 0.0
        if lap > self._seat.slow:
            self._on_slow(lap)
