"""Reports the rows that a process had in flight when it died."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap_adapter.coordinator import flights
from flowdap_adapter.coordinator.blackbox import BlackBox, Dump
from flowdap_adapter.coordinator.flights import Flight
from flowdap_adapter.errors import Refusal

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

_NO_CAUSE = "It left no stack: it was killed, perhaps for memory, or native code ended it."


class Deaths:
    def __init__(self, coordinator: Coordinator) -> None:
        self.boxes: dict[int, BlackBox] = {}
        """By agent."""
        self._coordinator = coordinator
        self._inquests: set[asyncio.Task[None]] = set()

    @property
    def is_attended(self) -> bool:
        return self._coordinator.casebook.policy.on_error == "stop"

    def note_box(self, agent: int, notice: messages.Boxed) -> None:
        """A process tells of its box again once it has a control thread."""
        if box := self.boxes.get(agent):
            box.notice = notice
        else:
            self.boxes[agent] = BlackBox(notice)

    def flights_of(self, agent: int) -> list[Flight]:
        threads = self._coordinator.roster.threads_of(agent)
        return flights.in_flight(threads, flights.read_counts(self.boxes[agent], threads))

    def examine(self, agent: int) -> None:
        """The process has gone, and is still on the roster."""
        if (box := self.boxes.pop(agent, None)) is None:
            return
        roster = self._coordinator.roster
        threads = roster.threads_of(agent)
        counts = flights.read_counts(box, threads)
        roster.settle_rows(agent, {slot: list(each[1:-1]) for slot, each in counts.items()})
        lost = [] if self._coordinator.is_ending else flights.in_flight(threads, counts)
        if lost and ((dump := box.last_words()).cause or not box.is_dismissed):
            flights.add_batch(lost, box)
            if agent == roster.driver:  # the session may be over before any task runs
                self._report(lost, dump)
            else:
                task = asyncio.create_task(self._inquire(lost, dump))
                self._inquests.add(task)
                task.add_done_callback(self._inquests.discard)
        box.discard()

    async def finish(self) -> None:
        """Keeps the driver, which alone can read a batch, until every death is looked into."""
        # The engine may have noticed a death first, and a profile wants the last counts.
        if self._coordinator.profiler or any(self.flights_of(agent) for agent in self.boxes):
            await self._coordinator.catch_up()
        if self._inquests:
            await asyncio.wait(self._inquests)

    async def find_row(self, flight: Flight) -> None:
        driver = self._coordinator.roster.driver
        if driver is not None:
            question = flight.question(with_value=self.is_attended) or messages.Ping()
            with suppress(Refusal):
                flight.hear(await self._coordinator.ask_agent(driver, question))

    async def _inquire(self, lost: list[Flight], dump: Dump) -> None:
        for flight in lost:
            await self.find_row(flight)
        # Workers that go in silence along with their driver were ended by its going.
        if dump.cause or self._coordinator.roster.driver is not None:
            self._report(lost, dump)

    def _report(self, lost: list[Flight], dump: Dump) -> None:
        is_known = any(flight.thread.state.ident == dump.culprit for flight in lost)
        for flight in sorted(lost, key=lambda each: each.thread.state.ident != dump.culprit):
            ident = flight.thread.state.ident
            flight.frames = dump.stacks.get(ident, [])
            self._coordinator.summarizer.note_death(flight.udf, flight.frames)
            cause = dump.cause or "killed"
            if is_known and ident != dump.culprit:
                cause += " in another thread"
            self._coordinator.say(
                *flight.report(
                    f"Died: {flight.who} in {flight.udf}, at {flight.which_row}: {cause}.",
                    "" if dump.cause else _NO_CAUSE,
                    "" if flight.facts else "The engine no longer has the row.",
                    flight.batch.label.remark if flight.batch else "",
                )
            )
            if self._coordinator.casebook.wants_failures:
                self._record(flight, cause)

    def _record(self, flight: Flight, cause: str) -> None:
        frames = [
            {"name": name, "path": path, "line": line, "variables": {}}
            for path, line, name in flight.frames
        ]
        gone = dict.fromkeys(("input", "operator"), "it died with the worker")
        facts = {"missing": gone} | flight.facts
        facts |= {
            "udf": flight.udf,
            "worker": flight.thread.worker,
            "position": flight.counts.begun,
            "location": flight.location,
            "action": "died",
            "error": cause,
            "frames": frames,
            "sources": sorted({*facts.get("sources", ()), *(each[0] for each in flight.frames)}),
        }
        if frames:
            facts |= {"path": frames[0]["path"], "line": frames[0]["line"]}
        self._coordinator.casebook.record(facts, flight.blobs, {})
