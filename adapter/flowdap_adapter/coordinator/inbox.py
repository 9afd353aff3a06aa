"""What the coordinator makes of each message that an agent sends unasked."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap_adapter.coordinator.breakpoints import Breakpoint, BreakpointTable, Kind
from flowdap_adapter.coordinator.filters import Filters
from flowdap_adapter.coordinator.stops import Stop, ThreadKey
from flowdap_adapter.errors import Refusal

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator, Observer


class Inbox:
    def __init__(
        self,
        coordinator: Coordinator,
        breakpoints: BreakpointTable,
        filters: Filters,
        observer: Observer,
    ) -> None:
        self._coordinator = coordinator
        self._breakpoints = breakpoints
        self._filters = filters
        self._observer = observer
        self._notices: set[str] = set()
        self._requests: set[asyncio.Task[None]] = set()

    def receive(self, agent: int, message: object) -> None:
        job = self._coordinator
        job.summarizer.hear(agent, message)
        match message:
            case messages.Report(serial, threads):
                for state in threads:
                    self._update_thread(agent, state)
                job.carry_out(job.queue.acknowledged(agent, serial))
            case messages.Hit(thread, ticket, reason, identifier, ends_step, text, failure):
                stop = Stop(ThreadKey(agent, thread), reason, ticket, identifier, text, failure)
                if (hit := self._breakpoints.get(identifier)) and hit.group == Kind.FOLLOWING:
                    job.stop_following()
                    stop = Stop(stop.thread, "step", ticket, text="The followed row has arrived")
                    job.carry_out(job.queue.hit(stop, counts=True))
                elif not job.repairing.take_if_fixed(stop):
                    counts = self._counts(stop, ends_step)
                    job.carry_out(job.queue.hit(stop, counts=counts, ends_step=ends_step))
            case messages.Stints() if job.profiler:
                job.profiler.add_stints(agent, message)
            case messages.SlowRow() if job.profiler:
                job.profiler.add_slow_row(agent, message)
            case _ if job.profiler and isinstance(message, messages.Footprint):
                job.profiler.add_footprint(agent, message)
            case messages.Declared():
                job.dataflow.declare(message)
            case messages.Planned(operators):
                job.dataflow.add_plan(operators)
                job.givens.forget_matches()
                job.send_givens()
            case messages.Matched(udf, fact):
                job.givens.note_match(udf, fact)
                job.send_givens()
            case messages.Boxed() if job.roster.processes[agent].host is None:
                job.deaths.note_box(agent, message)
                job.hangs.start(message.hang_seconds)
            case messages.Loaded(path, text, is_cell):
                job.sources.cells |= {path: None} if is_cell else {}
                self._note_loaded(agent, path, text)
            case messages.Request(identifier, subject):
                task = asyncio.create_task(self._reply(agent, identifier, subject))
                self._requests.add(task)
                task.add_done_callback(self._requests.discard)
            case messages.FailedAgain(facts):
                job.casebook.count_only(facts)
            case messages.FilterFailed(name, error) if name not in self._notices:
                self._notices.add(name)
                self._say_raised(f"of the {name} filter", error, None)
            case messages.Withdrawn(ticket):
                job.carry_out(job.queue.withdrawn(agent, ticket))
            case messages.StepLeft(serial):
                job.carry_out(job.queue.step_left(serial))
            case messages.Printed(text):
                self._observer.printed(text)
            case messages.Notice(text) if text not in self._notices:
                self._notices.add(text)
                self._observer.say(text)
            case (
                messages.Logged()
                | messages.Bound()
                | messages.ConditionFailed()
                | messages.Hopeless()
            ):
                if breakpoint := self._breakpoints.get(message.breakpoint):
                    self._receive_about(breakpoint, message)
            case _ if job.spans:
                job.spans.receive(message)

    def _counts(self, stop: Stop, ends_step: int | None) -> bool:
        job = self._coordinator
        if stop.failure:
            is_old_news = stop.failure.filter == "uncaught" and job.repairing.was_shown(
                stop.failure
            )
            is_on = stop.failure.filter in self._filters.on
            return is_on and not is_old_news and not job.breaches.is_waived(stop)
        if breakpoint := self._breakpoints.get(stop.breakpoint):
            return breakpoint.count_hit()
        return stop.breakpoint is None and ends_step is None

    def _note_loaded(self, agent: int, path: str, text: bytes) -> None:
        job = self._coordinator
        if job.sources.loaded(path, text):
            job.givens.distrust()
            job.send_breakpoints()
            self._observer.say(
                f"Process {job.roster.processes[agent].pid} has loaded another text of "
                f"{os.path.basename(path)} than the driver or earlier workers, so workers now "
                "differ. The next continue, or %reload, brings them all to the saved text."
            )

    async def _reply(self, agent: int, identifier: int, subject: messages.Subject) -> None:
        job = self._coordinator
        value: object = None
        try:
            if isinstance(subject, messages.Failed):
                thread = job.roster.get(ThreadKey(agent, subject.call.thread))
                value = job.casebook.on_failed(subject, thread.worker if thread else None)
                if not value.skips:  # or our notes would land in the middle of the job's traceback
                    await self._observer.await_shown()
            elif isinstance(subject, messages.Leaving):
                await job.deaths.finish()
                job.on_leaving(int(subject.has_failed))
            elif isinstance(subject, messages.Settle):
                job.send_breakpoints(driver_waits=True)
                await job.catch_up()
            elif isinstance(subject, messages.RequestState):
                if not job.get_spans().has(*subject):
                    await job.catch_up()  # it was sent before the row was, but on another socket
                value = job.get_spans().look_up(*subject)
            elif isinstance(subject, messages.Question) and (driver := job.roster.driver):
                with suppress(Refusal):
                    value = await job.ask_agent(driver, subject)
        finally:
            if link := job.agents.get(agent):
                link.send(messages.Reply(identifier, value))

    def _receive_about(self, breakpoint: Breakpoint, message: object) -> None:
        match message:
            case messages.Logged(_, text) if breakpoint.count_hit():
                if self._coordinator.log_limit.admits(breakpoint.place):
                    self._observer.logged(breakpoint, text)
            case messages.Bound() if breakpoint.awaits_function:
                breakpoint.awaits_function = False
                self._observer.breakpoint_changed(breakpoint)
            case messages.Hopeless(_, udf, fact) if self._coordinator.givens.hold(udf, fact):
                if not breakpoint.hopeless:
                    breakpoint.hopeless = udf, fact
                    self._observer.breakpoint_changed(breakpoint)
                    if not breakpoint.hits:
                        self._observer.say(f"Breakpoint at {breakpoint.place}: {breakpoint.remark}")
            case messages.ConditionFailed(_, error, row) if not breakpoint.has_failed:
                breakpoint.has_failed = True
                self._say_raised(f"at {breakpoint.place}", error, row)

    def _say_raised(self, where: str, error: str, row: str | None) -> None:
        sentence = "The condition {} raised {}. It counts as false wherever it raises."
        on_row = "" if row is None else f" on the row {row}"
        kind = error.partition(":")[0]  # the message may quote the row
        self._observer.say(sentence.format(where, error + on_row), sentence.format(where, kind))

    def _update_thread(self, agent: int, state: messages.ThreadState) -> None:
        job = self._coordinator
        thread, is_new = job.roster.update(agent, state)
        job.breaches.note(state.tallies)
        if is_new:
            self._observer.thread_changed(thread, started=True)
        if state.has_ended:
            job.roster.remove(thread.key)
            job.carry_out(job.queue.thread_ended(thread.key))
            self._observer.thread_changed(thread, started=False)
