"""Gets the driver out of a source that is waiting for rows which nobody wants any more."""

import signal
import threading
from collections.abc import Callable

# Ignored by default, so one that arrives late does no harm.
_SIGNAL = signal.SIGURG


class Interrupted(KeyboardInterrupt):
    """Unwinds the user's code as Ctrl-C would."""


class Interrupter:
    def __init__(self) -> None:
        self._is_armed = False
        self._is_requested = False

    def call(self, function: Callable[[], None]) -> None:
        """Calls `function`. On the main thread, which alone takes signals, `interrupt` ends it."""
        previous = signal.getsignal(_SIGNAL)
        if threading.current_thread() is not threading.main_thread() or previous is None:
            function()
            return
        signal.signal(_SIGNAL, self._raise_if_due)
        try:
            self._is_armed = True
            self._raise_if_due()
            function()
        finally:
            self._is_armed = False
            signal.signal(_SIGNAL, previous)

    def interrupt(self) -> None:
        self._is_requested = True
        if self._is_armed and (main := threading.main_thread().ident):
            signal.pthread_kill(main, _SIGNAL)

    def _raise_if_due(self, *_: object) -> None:
        if self._is_armed and self._is_requested:
            self._is_armed = False
            raise Interrupted
