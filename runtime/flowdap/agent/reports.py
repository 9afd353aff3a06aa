"""Tells the coordinator what each thread is doing, when that has changed."""

import threading
import time
from collections.abc import Callable
from types import CodeType, FrameType

from flowdap import cpython
from flowdap.agent import calls, gate
from flowdap.agent.threads import JobThread, Threads
from flowdap.wire.messages import Report, ThreadState


class Reporter:
    def __init__(
        self,
        threads: Threads,
        is_shown: Callable[[CodeType], bool],
        on_end: Callable[[JobThread], None],
    ) -> None:
        self.is_driver = False
        """Its main thread is always listed. Others are, once they have run a UDF or been held."""
        self._threads = threads
        self._is_shown = is_shown
        self._on_end = on_end
        self._orders = -1
        self._sampled_at = time.monotonic()
        self._reported: dict[int, ThreadState] = {}

    def news(self, orders: int) -> Report | None:
        before, self._sampled_at = self._sampled_at, time.monotonic()
        threads = list(self._threads)  # first, or one that starts just now would seem to have ended
        tops = self._threads.top_frames()
        changed = []
        for thread in threads:
            if self._is_listed(thread):
                state = self._state(thread, tops.get(thread), self._sampled_at - before)
                if state != self._reported.get(thread.number):
                    changed.append(state)
                    self._reported[thread.number] = state
            if thread not in tops:
                self._threads.forget(thread)
                self._on_end(thread)
                self._reported.pop(thread.number, None)
        if not changed and orders == self._orders:
            return None
        self._orders = orders
        return Report(orders, changed)

    def _is_listed(self, thread: JobThread) -> bool:
        return bool(thread.seats) or thread.has_been_held or (self.is_driver and _is_main(thread))

    def _state(self, thread: JobThread, top: FrameType | None, seconds: float) -> ThreadState:
        stack = list(self._threads.stack(top))
        call = calls.find_call(stack)
        running = call.route.udf.name if call else None
        # The thread that is asking has come on the agent's business, and is no fair sample.
        if call and call.seat and not (call.seat.is_timed or thread.held_at or thread.busy):
            call.seat.seconds += seconds
        for seat in thread.seats:
            seat.show_progress()
        previous = self._reported.get(thread.number)
        last = previous.udf if previous else None
        return ThreadState(
            thread.number,
            cpython.thread_name(thread.ident),
            udf=running or last or (thread.seats[-1].udf if thread.seats else None),
            tallies=[seat.tally() for seat in thread.seats],
            in_row=running is not None and not (top and gate.is_gate(top)),
            in_user_code=call is not None or any(self._is_shown(each.f_code) for each in stack),
            is_main=_is_main(thread),
            has_ended=top is None,
            ident=thread.ident,
        )


def _is_main(thread: JobThread) -> bool:
    return thread.ident == threading.main_thread().ident
