"""Who hears of a job: a client that has attached, or else whoever started it."""

from flowdap_adapter.coordinator.breakpoints import Breakpoint
from flowdap_adapter.coordinator.coordinator import Observer
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.coordinator.stops import Stop


class Audience:
    def __init__(self, owner: Observer) -> None:
        self.owner = owner
        self.guest: Observer | None = None

    @property
    def _holder(self) -> Observer:
        return self.guest or self.owner

    def stopped(self, thread: Thread, stop: Stop, whole_job: bool) -> None:
        self._holder.stopped(thread, stop, whole_job)

    def continued(self, thread: Thread) -> None:
        self._holder.continued(thread)

    def thread_changed(self, thread: Thread, started: bool) -> None:
        self._holder.thread_changed(thread, started)

    def breakpoint_changed(self, breakpoint: Breakpoint) -> None:
        self._holder.breakpoint_changed(breakpoint)

    def logged(self, breakpoint: Breakpoint, text: str) -> None:
        self._holder.logged(breakpoint, text)

    def printed(self, text: str) -> None:
        self._holder.printed(text)

    def say(self, text: str, without_data: str | None = None) -> None:
        self._holder.say(text, without_data)

    async def await_shown(self) -> None:
        """Never for a guest, which has a terminal of its own, and may be suspended."""
        await self.owner.await_shown()
