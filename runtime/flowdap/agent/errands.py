"""Running the user's code on request: it can be cancelled, and what it prints is the user's."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from flowdap import cpython

MAX_PRINTED_CHARACTERS = 100_000

_T = TypeVar("_T")
_WAKE = signal.SIGURG  # ignored by default, so a late one does no harm


class Refusal(Exception):
    """Why a question has no answer, in words for the user."""


class Cancelled(BaseException):
    pass


class Running:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ident: int | None = None
        self._is_cancelled = False
        self._takes_signals = False

    def run(self, work: Callable[[], _T]) -> _T:
        token = _running.set(self)
        try:
            return work()
        finally:
            _running.reset(token)

    def interruptibly(self, work: Callable[[], _T]) -> _T:
        ident = threading.get_ident()
        with self._woken_by_signal():
            try:
                with self._lock:
                    if self._is_cancelled:
                        raise Cancelled
                    self._ident = ident
                return work()
            finally:
                with self._lock:
                    self._ident = None
                    if self._is_cancelled:  # it must not land in the job's own code
                        cpython.raise_in_thread(ident, None)

    def cancel(self) -> None:
        with self._lock:
            was_cancelled, self._is_cancelled = self._is_cancelled, True
            if self._ident is None or was_cancelled:
                return
            if self._takes_signals:
                signal.pthread_kill(self._ident, _WAKE)
            else:
                cpython.raise_in_thread(self._ident, Cancelled)

    @contextmanager
    def _woken_by_signal(self) -> Iterator[None]:
        """Only a signal ends a wait in native code, and only the main thread takes signals."""
        is_main = threading.get_ident() == threading.main_thread().ident
        if not (is_main and signal.getsignal(_WAKE) == signal.SIG_DFL):
            yield
            return
        signal.signal(_WAKE, self._on_signal)
        self._takes_signals = True
        try:
            yield
        finally:
            signal.signal(_WAKE, signal.SIG_DFL)

    def _on_signal(self, *_: object) -> None:
        if self._is_cancelled and self._ident is not None:
            raise Cancelled


_running: ContextVar[Running] = ContextVar("running")


def cancellable(work: Callable[[], _T]) -> _T:
    """For the user's code alone: the agent's own must not be left half done."""
    return _running.get().interruptibly(work)


class _DivertedStream:
    """Takes what one thread writes, and passes the rest on."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.ident: int | None = threading.get_ident()
        self.written: list[str] = []
        self._room = MAX_PRINTED_CHARACTERS

    def write(self, text: str) -> int:
        if threading.get_ident() != self.ident:
            count: int = self.stream.write(text)
            return count
        if self._room > 0:
            self.written.append(text[: self._room] + "…\n" * (len(text) >= self._room))
        self._room -= len(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def printing_to(deliver: Callable[[str], None]) -> Iterator[list[str]]:
    """Keeps what this thread prints out of the job's output."""
    diverted = _DivertedStream(sys.stdout)
    sys.stdout = diverted
    try:
        yield diverted.written
    finally:
        diverted.ident = None
        if sys.stdout is diverted:
            sys.stdout = diverted.stream
        if diverted.written:
            deliver("".join(diverted.written))
