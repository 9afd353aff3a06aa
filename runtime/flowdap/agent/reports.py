"""Tells the coordinator what each thread is doing, when that has changed."""

import threading
import time
from collections.abc import Callable
from types import CodeType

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
        names = {thread.ident: thread.name for thread in threading.enumerate()}
        before, self._sampled_at = self._sampled_at, time.monotonic()
        changed = []
        for thread in self._threads:
            state = self._state(
                thread, names.get(thread.ident, "thread"), self._sampled_at - before
            )
            is_listed = thread.seats or thread.has_been_held
            if is_listed or (state.is_main and self.is_driver):
                if state != self._reported.get(thread.number):
                    changed.append(state)
                self._reported[thread.number] = state
            if state.has_ended:
                self._threads.forget(thread)
                self._on_end(thread)
                self._reported.pop(thread.number, None)
        if not changed and orders == self._orders:
            return None
        self._orders = orders
        return Report(orders, changed)

    def _state(self, thread: JobThread, name: str, seconds: float) -> ThreadState:
        top = self._threads.top_frame(thread)
        stack = list(self._threads.stack(top))
        call = calls.find_call(stack)
        running = call.route.udf.name if call else None
        # The thread that is asking has come on the agent's business, and is no fair sample.
        if call and call.seat and not (call.seat.is_timed or thread.held_at or thread.busy):
            call.seat.seconds += seconds
        previous = self._reported.get(thread.number)
        last = previous.udf if previous else None
        return ThreadState(
            thread.number,
            name,
            udf=running or last or (thread.seats[-1].udf if thread.seats else None),
            tallies=[seat.tally() for seat in thread.seats],
            in_row=running is not None and not (top and gate.is_gate(top)),
            in_user_code=any(gate.is_gate(each) or self._is_shown(each.f_code) for each in stack),
            is_main=thread.ident == threading.main_thread().ident,
            has_ended=top is None,
            ident=thread.ident,
        )
