"""The stop queue's clock: how long a step, an evaluation or an agent is waited for."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from flowdap.wire import messages
from flowdap_adapter.coordinator.agents import SILENT_SECONDS
from flowdap_adapter.coordinator.roster import Thread

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

SLOW_SECONDS = 0.5
"""After this, a step or an evaluation is taken to be waiting for threads that the pause holds."""
BLOCKED_SECONDS = 3

_MOST_NAMED = 5


class Patience:
    def __init__(self, coordinator: Coordinator) -> None:
        self._job = coordinator
        self._queue = coordinator.queue
        self._evaluations: dict[asyncio.Task[Any], int] = {}
        """And the agent of each."""
        self._deadline: asyncio.TimerHandle | None = None

    def time_step(self, thread: Thread) -> None:
        if (serial := self._queue.running_step) is not None:
            loop, carry_out = asyncio.get_running_loop(), self._job.carry_out
            loop.call_later(SLOW_SECONDS, lambda: carry_out(self._queue.step_is_slow(serial)))
            loop.call_later(BLOCKED_SECONDS, self._report_blocked_step, thread, serial)

    async def evaluate(self, thread: Thread, question: messages.Question) -> Any:
        """Asks a question that runs the user's code, and so may take any time."""
        task = asyncio.create_task(self._job.agents.ask(thread.key.agent, question, seconds=None))
        self._evaluations[task] = thread.key.agent
        try:
            if not (await asyncio.wait([task], timeout=SLOW_SECONDS))[0]:
                await self._wait_for_slow(task, thread)
            return await task
        finally:
            task.cancel()
            del self._evaluations[task]

    def cancel_evaluations(self) -> None:
        for task, agent in self._evaluations.items():
            if agent in self._job.agents:  # else it is about to say that its worker has ended
                task.cancel()

    def time_acknowledgements(self) -> None:
        is_waiting = self._queue.awaits_agents and not self._job.is_ending
        if is_waiting and self._deadline is None:
            self._deadline = asyncio.get_running_loop().call_later(
                SILENT_SECONDS, self._stop_waiting, self._queue.unacknowledged
            )
        elif not is_waiting and self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _stop_waiting(self, awaited: dict[int, int]) -> None:
        self._deadline = None
        # Not those that have joined or answered meanwhile: they have not had their time.
        silent = [agent for agent, _ in awaited.items() & self._queue.unacknowledged.items()]
        if self._queue.is_paused:
            self._report_silent(sorted(silent))
        self._job.carry_out(self._queue.stop_waiting(silent))

    async def _wait_for_slow(self, task: asyncio.Task[Any], thread: Thread) -> None:
        queue, carry_out = self._queue, self._job.carry_out
        carry_out(queue.evaluation_is_slow(task, thread.key, needs_workers=thread.worker is None))
        try:
            if not (await asyncio.wait([task], timeout=BLOCKED_SECONDS - SLOW_SECONDS))[0]:
                self._report_blocked("evaluation", thread, "Cancel it, or continue the job.")
                await asyncio.wait([task])
        finally:
            carry_out(queue.evaluation_ended(task))
        # So that the job is paused again by the time the user sees the answer.
        await self._job.agents.catch_up()

    def _report_silent(self, agents: list[int]) -> None:
        for agent in agents[:_MOST_NAMED]:
            self._job.say(
                f"Process {self._job.roster.processes[agent].pid} does not answer. If it is in "
                "native code that keeps the GIL, it will pause when that returns."
            )
        if others := agents[_MOST_NAMED:]:
            self._job.say(f"The same goes for {len(others):,} more.")

    def _report_blocked_step(self, thread: Thread, serial: int) -> None:
        if self._queue.running_step == serial and not self._job.is_ending:
            self._report_blocked("step", thread, "Pause cancels it.")

    def _report_blocked(self, what: str, thread: Thread, remedy: str) -> None:
        cause = "" if thread.worker is None else ", and may be blocked by a paused thread"
        self._job.say(f"The {what} in {thread.name} is still running{cause}. {remedy}")
