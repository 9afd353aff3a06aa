"""Where a thread's tasks begin and end.

A pool may come here for every row, on cold caches, where each line adds a thousandth to its task.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowdap import cpython
from flowdap.agent.clocks import Task, clock
from flowdap.wire.briefs import PLAIN_BRIEF

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.agent.threads import JobThread
    from flowdap.udfs import NameTask

_pack_into = PLAIN_BRIEF.pack_into


class Marks:
    __slots__ = ("_agent", "_thread")

    def __init__(self, agent: Agent, thread: JobThread) -> None:
        self._agent, self._thread = agent, thread

    def begin(self, name: NameTask | None = None) -> bool:
        thread = self._thread
        if (spare := thread.streak) and not thread.task:
            task = thread.task = spare.task
            task.name, thread.idle.total, task.start = name, 0.0, clock()
        elif (agent := self._agent).timekeeper or not agent.is_connected:
            if thread.task and agent.is_in_udf(cpython.get_frame()):
                return False
            self.end()
            thread.task, thread.streak = Task(thread, agent.traffic.paused, name), None
        return True

    def end(self) -> None:
        thread = self._thread
        if spare := thread.streak:
            # What `Spare.let_pass` comes to. It takes no lock, so after the clock it must call
            # nothing and make no container until it writes, or the GIL could pass meanwhile.
            now, task = clock(), spare.task
            seat, ledger = spare.seat, spare.ledger
            begun, seconds = seat.begun, seat.seconds
            if thread.streak and begun < spare.last_call:
                for at in ledger.free:
                    calls, compute = begun - spare.calls, seconds - spare.seconds
                    spare.calls, spare.seconds, thread.task = begun, seconds, None
                    if task.name:
                        ledger.names[at] = task.name
                    _pack_into(
                        ledger.briefs,
                        at,
                        calls,
                        seat.slot,
                        thread.idle.total,
                        compute,
                        task.start,
                        seat.returned,
                        now,
                    )
                    return
        if timekeeper := self._agent.timekeeper:
            timekeeper.end_task(thread)
        thread.task = None
