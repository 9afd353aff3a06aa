"""Runs code that may never return, and stops waiting for it in time."""

from _thread import allocate_lock, get_ident
from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

from flowdap import cpython

T = TypeVar("T")


class OutOfTime(Exception):
    """The call was abandoned, or there was no time left to start it."""


class Abandoned(SystemExit):
    """Ends a call that ran too long. A thread dies of SystemExit silently, wherever it lands."""


class Budget:
    """The seconds that one request may spend in user code, counted from now."""

    def __init__(self, total: float = 2.0, per_value: float = 0.5) -> None:
        self._deadline = monotonic() + total
        self._per_value = per_value

    @property
    def spent(self) -> bool:
        return monotonic() >= self._deadline

    def run(self, function: Callable[[], T]) -> T:
        """Calls `function` on a hidden thread. Raises what it raises, or OutOfTime."""
        seconds = min(self._per_value, self._deadline - monotonic())
        if seconds <= 0:
            raise OutOfTime
        return _Call(function).wait(seconds)


class _Call(Generic[T]):
    _result: T

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._error: BaseException | None = None
        self._done = allocate_lock()
        self._done.acquire()
        # Thread ids are reused: raising in one that has ended could hit a thread of the job.
        self._guard = allocate_lock()
        self._ident: int | None = None
        self._abandoned = False
        cpython.run_in_background(self._work)

    def wait(self, seconds: float) -> T:
        if not self._done.acquire(timeout=seconds):
            with self._guard:
                self._abandoned = True
                if self._ident is not None:
                    cpython.raise_in_thread(self._ident, Abandoned)
            raise OutOfTime
        if self._error is not None:
            raise self._error
        return self._result

    def _work(self) -> None:
        with self._guard:
            if self._abandoned:
                return
            self._ident = get_ident()
        try:
            self._result = self._function()
        except BaseException as error:
            self._error = error
        with self._guard:
            self._ident = None
        self._done.release()
