"""A job's agents as the stop queue sees them: messages keep their order, and take any time."""

import itertools
from collections import deque

from flowdap.wire.messages import Mode, Orders, Release
from flowdap_adapter.coordinator.stops import Stop, ThreadKey


class Agent:
    def __init__(self, number):
        self.number = number
        self.orders = Orders()
        self.inbox = deque()
        self.outbox = deque()
        self.tickets = {1: None, 2: None}
        """For each live thread, the hit that it waits on."""
        self.step = None
        self.has_left_call = False
        self._numbers = itertools.count(1)

    def take(self):
        message = self.inbox.popleft()
        if isinstance(message, Release):
            self.tickets = {
                thread: None if ticket == message.ticket else ticket
                for thread, ticket in self.tickets.items()
            }
            return
        if message.step != self.orders.step:
            self.step, self.has_left_call = message.step, False
        self.orders = message
        self.outbox.append(("acknowledged", message.serial))

    def is_stepping(self, thread):
        return self.step is not None and self.step.thread == thread

    def can_move(self, thread):
        if not self.orders.serial or self.tickets[thread]:
            return False
        if self.is_stepping(thread) and not self.has_left_call:
            return True
        return self.orders.mode != Mode.HOLD and thread not in self.orders.pinned

    def hit(self, thread, breakpoint, counts):
        ends = self.step.serial if self.is_stepping(thread) else None
        if ends:
            self.step = None
        elif breakpoint is None or self.orders.mode == Mode.QUIET:
            return
        ticket = self.tickets[thread] = next(self._numbers)
        stop = Stop(ThreadKey(self.number, thread), "hit", ticket, breakpoint)
        self.outbox.append(("hit", stop, counts and breakpoint is not None, ends))

    def leave_call(self, thread):
        if self.is_stepping(thread) and not self.has_left_call:
            self.has_left_call = True
            self.outbox.append(("step left", self.step.serial))

    def withdraw(self, thread):
        if ticket := self.tickets[thread]:
            self.tickets[thread] = None
            self.outbox.append(("withdrawn", ticket))

    def end(self, thread):
        if not self.tickets[thread]:
            del self.tickets[thread]
            self.outbox.append(("ended", thread))
