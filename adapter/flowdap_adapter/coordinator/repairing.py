"""Retry, return and skip, and the failures that follow from a bug that has been fixed."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap.wording import counted
from flowdap_adapter.coordinator.filters import cause_of
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.coordinator.stops import Stop, ThreadKey
from flowdap_adapter.errors import Refusal

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

_NOT_UNDONE = "Changes to operator state and side effects are not undone."
_MAX_SHOWN = 1000
_QUOTED_CHARACTERS = 200


class Repairing:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._fixed: dict[tuple[str, messages.Place], int] = {}
        """By cause, the generation of the edit with which the user retried it."""
        self._shown: dict[tuple[ThreadKey, int | None], tuple[str, str]] = {}
        """By hit, the kind and message of each failure that the user has seen and not repaired."""
        self._tasks: set[asyncio.Task[None]] = set()

    async def decide(self, thread: Thread, decision: messages.Decide) -> str:
        """Takes effect when the job is resumed, or the thread stepped. Returns what to say."""
        coordinator = self._coordinator
        # An action that is refused must not have applied the edits.
        await coordinator.evaluate(thread, decision.replace(only_check=True))
        await coordinator.editing.before_resuming()
        facts = await coordinator.evaluate(thread, decision)
        if stop := coordinator.queue.stop_of(thread.key):
            self._shown.pop((stop.thread, stop.ticket), None)
        udf = facts["udf"]
        what = counted(facts["rows"], "row") if "rows" in facts else "the row"
        done = {"retry": f"Retrying {udf}.", "return": f"Returning from {udf}."}
        text = done.get(decision.action, f"Recorded and skipped {what} in {udf}.")
        return f"{text} {_NOT_UNDONE}" if facts["hasBegun"] else text

    async def retry_alike(self, stop: Stop | None) -> str:
        """After an edit: the other calls that have failed, or will, on the same old line."""
        coordinator = self._coordinator
        generation = coordinator.editing.applied.generation
        if stop is None or stop.failure is None or stop.failure.generation >= generation:
            return ""
        self._fixed[cause_of(stop.failure)] = generation
        alike = [each for each in coordinator.queue.waiting if self._is_fixed(each)]
        retried = sum(await asyncio.gather(*map(self._retry, alike)))
        others = counted(retried, "waiting failure")
        return f" Also retrying {others} of the same kind." if retried else ""

    def note_shown(self, stop: Stop) -> None:
        if stop.failure and self._coordinator.roster[stop.thread].worker is not None:
            raised = stop.failure.chain[0]
            self._shown[stop.thread, stop.ticket] = raised.kind, raised.message[:_QUOTED_CHARACTERS]
            if len(self._shown) > _MAX_SHOWN:
                del self._shown[next(iter(self._shown))]

    def was_shown(self, failure: messages.Failure) -> bool:
        """Engines raise a worker's exception again in the driver, or quote it in their own."""
        return any(
            (raised.kind == kind or kind in raised.message) and message in raised.message
            for raised in failure.chain
            for kind, message in self._shown.values()
        )

    def take_if_fixed(self, stop: Stop) -> bool:
        """A call in progress at the edit ends on the old code, and may fail like the rest."""
        if is_fixed := self._is_fixed(stop):
            task = asyncio.create_task(self._retry_late(stop))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return is_fixed

    def _is_fixed(self, stop: Stop) -> bool:
        failure = stop.failure
        if failure is None or failure.filter not in ("udf", "contract"):
            return False
        return failure.generation < self._fixed.get(cause_of(failure), 0)

    async def _retry(self, stop: Stop) -> bool:
        coordinator = self._coordinator
        try:
            await coordinator.ask_agent(
                stop.thread.agent, messages.RetryFailure(stop.thread.thread)
            )
        except Refusal:
            return False
        coordinator.dismiss(stop)
        return True

    async def _retry_late(self, stop: Stop) -> None:
        if await self._retry(stop):
            self._coordinator.say(
                "Retrying one more call that failed the same way on the old code."
            )
        else:
            self._coordinator.enqueue(stop)
