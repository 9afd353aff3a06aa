"""Holds and releases the threads of this process, as the coordinator's orders say."""

import itertools
import threading
from collections.abc import Callable
from types import CodeType, FrameType

from flowdap.agent import verdicts
from flowdap.agent.clocks import Meter
from flowdap.agent.gate import is_gate
from flowdap.agent.steps import Step
from flowdap.agent.threads import Errand, JobThread, Threads
from flowdap.agent.tracing import Tracer
from flowdap.wire.messages import (
    Failure,
    Hit,
    Mode,
    Orders,
    StepKind,
    StepLeft,
    StepOrder,
    Withdrawn,
)

_PAUSES = Mode.HOLD, Mode.FINISH_ROWS


class Traffic:
    def __init__(
        self,
        threads: Threads,
        tracer: Tracer,
        lock: threading.RLock,
        *,
        is_shown: Callable[[CodeType], bool],
        is_connected: Callable[[], bool],
        send: Callable[[object], None],
        report: Callable[[], None],
    ) -> None:
        self.orders = Orders()
        self.paused = Meter()
        self._threads = threads
        self._tracer = tracer
        self._lock = lock
        self._is_shown = is_shown
        self._is_connected = is_connected
        self._send = send
        self._report = report
        self._tickets = itertools.count(1)

    def obey(self, orders: Orders) -> None:
        with self._lock:
            previous, self.orders = self.orders, orders
            self.paused.switch(orders.mode in _PAUSES)
            for thread in self._threads:
                thread.call_to_attention()
                if thread.step and thread.step.serial is not None and orders.step != previous.step:
                    thread.step = None
            if orders.step and orders.step != previous.step:
                self._begin(orders.step)
            self.retrace()
            for thread in self._threads:
                if thread.held_at:
                    thread.mailbox.put(None)
            self._report()

    def release(self, ticket: int | None) -> None:
        """None releases every ticket."""
        for thread in self._threads:
            if thread.ticket is not None and ticket in (None, thread.ticket):
                thread.ticket = None
                thread.mailbox.put(None)

    def post(self, thread: JobThread, errand: Errand) -> bool:
        """Has a held thread run `errand`. False if it is in no position to."""
        with self._lock:
            if thread.held_at is None or thread.is_on_errand:
                return False
            thread.is_on_errand = True
            thread.mailbox.put(errand)
            return True

    def stop(
        self,
        thread: JobThread,
        frame: FrameType,
        reason: str,
        breakpoint: int | None = None,
        ends: Step | None = None,
        text: str | None = None,
        failure: Failure | None = None,
    ) -> None:
        """Tells the coordinator, and waits for its leave to go on."""
        with self._lock:
            if ends:
                thread.step = None
                self.retrace()
            if not self._is_connected():  # it went just now, and nobody would release the ticket
                return
            ticket = thread.ticket = next(self._tickets)
            self._arrive(thread, frame)
            serial = ends.serial if ends else None
            self._send(Hit(thread.number, ticket, reason, breakpoint, serial, text, failure))
        try:
            self._wait(thread, frame)
        finally:
            if thread.ticket is not None:
                thread.ticket = None
                self._send(Withdrawn(ticket))

    def hold_if_ordered(self, thread: JobThread, frame: FrameType) -> None:
        if self.must_hold(thread, frame):
            with self._lock:
                self._arrive(thread, frame)
            self._wait(thread, frame)

    def must_hold(self, thread: JobThread, frame: FrameType) -> bool:
        if thread.step and not thread.step.has_left:
            return False
        orders = self.orders
        if orders.mode == Mode.HOLD or thread.number in orders.pinned:
            return True
        if orders.mode == Mode.FINISH_ROWS:
            return is_gate(frame) or not any(map(is_gate, self._threads.stack(frame)))
        return False

    def step_to_next_line(self, thread: JobThread, serial: int | None, reason: str) -> None:
        with self._lock:
            thread.step = Step(serial, StepKind.IN, (), reason)
            self.retrace()

    def end_if_off_the_end(self, thread: JobThread, step: Step, *, left_udf: bool) -> None:
        """With nothing of the user's left to return to, the step must not keep the job paused."""
        if any(is_gate(frame) or self._is_shown(frame.f_code) for frame in step.frames):
            return
        with self._lock:
            if thread.step is not step:
                return
            step.awaits_call = step.has_left = True
            thread.step = step if left_udf else None
            thread.call_to_attention()
            self.retrace()
            if step.serial is not None:
                self._send(StepLeft(step.serial))

    def _begin(self, order: StepOrder) -> None:
        thread = self._threads.get(order.thread)
        if thread is None:
            self._send(StepLeft(order.serial))
            return
        stack = list(
            itertools.dropwhile(
                lambda frame: not (is_gate(frame) or self._is_shown(frame.f_code)),
                self._threads.stack(self._threads.top_frame(thread)),
            )
        )
        kind = StepKind.IN if stack and is_gate(stack[0]) else order.kind
        step = thread.step = Step(order.serial, StepKind(kind), stack)
        if order.kind == StepKind.RESTART:
            step.awaits_call, step.reason = True, "restart"
        self.end_if_off_the_end(thread, step, left_udf=bool(thread.seats))

    def retrace(self) -> None:
        with self._lock:
            self._tracer.follow(
                self.orders.mode in _PAUSES
                or bool(self.orders.pinned)
                or any(thread.step and not thread.step.has_left for thread in self._threads)
                or verdicts.any_pending()
            )

    def _arrive(self, thread: JobThread, frame: FrameType) -> None:
        thread.held_at, thread.has_been_held = frame, True
        self._report()

    def _wait(self, thread: JobThread, frame: FrameType) -> None:
        try:
            with thread.holding():
                while self._stays(thread, frame):
                    if errand := thread.mailbox.get():
                        errand()
        finally:
            thread.held_at, thread.is_on_errand = None, False

    def _stays(self, thread: JobThread, frame: FrameType) -> bool:
        with self._lock:
            if thread.ticket is not None or thread.is_on_errand or self.must_hold(thread, frame):
                return True
            thread.held_at = None
            return False
