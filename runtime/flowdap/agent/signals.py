"""Tells the job's own interruptions from the errors of the user's expressions."""

import signal

from flowdap import cpython
from flowdap.callables import dissect


def is_interruption(error: BaseException) -> bool:
    """A signal handler may raise in the middle of a condition, as a time-out by SIGALRM does."""
    if isinstance(error, KeyboardInterrupt):
        return True
    entered = cpython.traceback_frames(error)[:-1]
    if not entered:
        return False
    handlers = filter(callable, map(signal.getsignal, signal.valid_signals()))
    codes = [entry.__code__ for handler in handlers if (entry := dissect(handler).entry)]
    return any(frame.f_code in codes for frame, _ in entered)
