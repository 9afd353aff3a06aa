"""Connects a job's agents to the stop queue, the roster and the breakpoints. Keeps the clock."""

import asyncio
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from flowdap.wire import messages
from flowdap_adapter.coordinator.agents import AgentLink
from flowdap_adapter.coordinator.breakpoints import Breakpoint, BreakpointTable
from flowdap_adapter.coordinator.channel import Peer
from flowdap_adapter.coordinator.roster import Roster, Thread
from flowdap_adapter.coordinator.stops import (
    Command,
    Send,
    Show,
    Stop,
    StopQueue,
    ThreadKey,
    Vanished,
)
from flowdap_adapter.errors import Problem

SLOW_SECONDS = 0.5
"""After this, a step or an evaluation is taken to be waiting for threads that the pause holds."""
BLOCKED_SECONDS = 3
SILENT_SECONDS = 3
"""How long a stop or a new breakpoint waits for an agent that does not answer."""
ANSWER_SECONDS = 10


@dataclass(frozen=True)
class Settings:
    pause_job: bool = True
    stop_on_entry: bool = False


class Observer(Protocol):
    def stopped(self, thread: Thread, stop: Stop, whole_job: bool) -> None: ...
    def continued(self, thread: Thread) -> None: ...
    def thread_changed(self, thread: Thread, started: bool) -> None: ...
    def breakpoint_changed(self, breakpoint: Breakpoint) -> None: ...
    def logged(self, breakpoint: Breakpoint, text: str) -> None: ...
    def printed(self, text: str) -> None: ...
    def say(self, text: str) -> None: ...


class Coordinator:
    def __init__(
        self, settings: Settings, breakpoints: BreakpointTable, observer: Observer
    ) -> None:
        self.roster = Roster()
        self.queue = StopQueue(pause_job=settings.pause_job, pick_thread=self._pick_for_pause)
        self.has_had_agents = False
        self._settings = settings
        self._breakpoints = breakpoints
        self._observer = observer
        self._agents: dict[int, AgentLink] = {}
        self._numbers = itertools.count(1)
        self._shown: Thread | None = None
        self._pause_target: int | None = None
        self._asked: set[int] = set()
        self._evaluations: set[asyncio.Task[Any]] = set()
        self._notices: set[str] = set()
        self._patience: asyncio.TimerHandle | None = None
        self._is_ending = False

    # What the user asks for

    def pause(self, thread_id: int | None) -> None:
        self._pause_target = thread_id
        self._cancel_evaluations()
        self._do(self.queue.pause())

    def resume(self) -> None:
        self._leave_stop()
        self._do(self.queue.resume())

    def step(self, thread: Thread, kind: messages.StepKind) -> None:
        if self.queue.shown is None:
            raise Problem.NOT_STOPPED()
        self._leave_stop()
        self._do(self.queue.step(thread.key, kind, needs_workers=thread.worker is None))
        if (serial := self.queue.running_step) is not None:
            loop = asyncio.get_running_loop()
            loop.call_later(SLOW_SECONDS, lambda: self._do(self.queue.step_is_slow(serial)))
            loop.call_later(BLOCKED_SECONDS, self._report_blocked_step, thread, serial)

    async def breakpoints_changed(self, removed: set[int]) -> None:
        """Returns once the change is in force in every process that answers."""
        for agent in self._agents.values():
            agent.send(self._breakpoints.for_agents())
        self._do(self.queue.breakpoints_removed(removed))
        await self.catch_up()

    async def catch_up(self) -> None:
        """Waits until agents have taken all that was sent, and have reported their counts."""
        pings = [
            asyncio.wait_for(agent.ask(messages.Ping()), SILENT_SECONDS)
            for agent in self._agents.values()
        ]
        await asyncio.gather(*pings, return_exceptions=True)

    async def ask(self, thread: Thread, question: messages.Question) -> Any:
        try:
            return await asyncio.wait_for(self._agent_of(thread).ask(question), ANSWER_SECONDS)
        except TimeoutError:
            raise Problem.WORKER_SILENT() from None

    async def evaluate(self, thread: Thread, question: messages.Question) -> Any:
        """Asks a question that runs the user's code, and so may take any time."""
        task = asyncio.create_task(self._agent_of(thread).ask(question))
        self._evaluations.add(task)
        try:
            if not (await asyncio.wait([task], timeout=SLOW_SECONDS))[0]:
                await self._wait_for_slow(task, thread)
            return await task
        finally:
            task.cancel()
            self._evaluations.discard(task)

    def prepare_to_end(self) -> None:
        """From here on, processes that vanish are no news, and release no one."""
        self._is_ending = True

    # What agents say

    def greet(self, peer: Peer, hello: messages.Hello) -> AgentLink:
        number = next(self._numbers)
        agent = AgentLink(peer, partial(self._receive, number), partial(self._lose, number))
        self._agents[number] = agent
        process = self.roster.join(number, hello.pid)
        stop_on_entry = self._settings.stop_on_entry and not self.has_had_agents
        self.has_had_agents = True
        agent.send(
            messages.Welcome(process.is_driver, self._breakpoints.just_my_code, stop_on_entry)
        )
        agent.send(self._breakpoints.for_agents())
        self._do(self.queue.agent_joined(number))
        return agent

    def _receive(self, agent: int, message: object) -> None:
        match message:
            case messages.Report(serial, threads):
                for state in threads:
                    self._update_thread(agent, state)
                self._do(self.queue.acknowledged(agent, serial))
            case messages.Hit(thread, ticket, reason, identifier, ends_step):
                hit = self._breakpoints.get(identifier)
                counts = hit.count_hit() if hit else identifier is None and ends_step is None
                stop = Stop(ThreadKey(agent, thread), reason, ticket, identifier)
                self._do(self.queue.hit(stop, counts=counts, ends_step=ends_step))
            case messages.Withdrawn(ticket):
                self._do(self.queue.withdrawn(agent, ticket))
            case messages.StepLeft(serial):
                self._do(self.queue.step_left(serial))
            case messages.Printed(text):
                self._observer.printed(text)
            case messages.Notice(text) if text not in self._notices:
                self._notices.add(text)
                self._observer.say(text)
            case messages.Logged() | messages.Bound() | messages.ConditionFailed():
                if breakpoint := self._breakpoints.get(message.breakpoint):
                    self._receive_about(breakpoint, message)

    def _receive_about(self, breakpoint: Breakpoint, message: object) -> None:
        match message:
            case messages.Logged(_, text) if breakpoint.count_hit():
                self._observer.logged(breakpoint, text)
            case messages.Bound() if breakpoint.awaits_function:
                breakpoint.awaits_function = False
                self._observer.breakpoint_changed(breakpoint)
            case messages.ConditionFailed(_, error, row) if not breakpoint.has_failed:
                breakpoint.has_failed = True
                on_row = "" if row is None else f" on the row {row}"
                self._observer.say(
                    f"The condition at {breakpoint.place} raised {error}{on_row}. "
                    "It counts as false wherever it raises."
                )

    def _update_thread(self, agent: int, state: messages.ThreadState) -> None:
        thread, is_new = self.roster.update(agent, state)
        if is_new:
            self._observer.thread_changed(thread, started=True)
        if state.has_ended:
            self.roster.remove(thread.key)
            self._do(self.queue.thread_ended(thread.key))
            self._observer.thread_changed(thread, started=False)

    def _lose(self, agent: int) -> None:
        del self._agents[agent]
        threads = self.roster.leave(agent)
        self._do(self.queue.agent_left(agent))
        for thread in threads:
            self._observer.thread_changed(thread, started=False)

    # What follows

    def _do(self, commands: Iterable[Command]) -> None:
        for command in () if self._is_ending else commands:
            match command:
                case Send(agent, message):
                    self._agents[agent].send(message)
                case Show(stop, whole_job):
                    self._shown = self.roster[stop.thread]
                    self._observer.stopped(self._shown, stop, whole_job)
                case Vanished() if self._shown:
                    self._leave_stop()
                    self._observer.say(f"{self._shown.name} went away while it was stopped.")
                    self._observer.continued(self._shown)
        self._time_acknowledgements()

    def _time_acknowledgements(self) -> None:
        is_waiting = bool(self.queue.unacknowledged) and not self._is_ending
        if is_waiting and self._patience is None:
            self._patience = asyncio.get_running_loop().call_later(
                SILENT_SECONDS, self._stop_waiting, self.queue.unacknowledged
            )
        elif not is_waiting and self._patience:
            self._patience.cancel()
            self._patience = None

    def _stop_waiting(self, awaited: dict[int, int]) -> None:
        self._patience = None
        # Not those that have joined or answered meanwhile: they have not had their time.
        silent = [agent for agent, _ in awaited.items() & self.queue.unacknowledged.items()]
        for agent in silent if self.queue.is_paused else ():
            self._observer.say(
                f"Process {self.roster.processes[agent].pid} does not answer. If it is in native "
                "code that keeps the GIL, it will pause when that returns."
            )
        self._do(self.queue.stop_waiting(silent))

    async def _wait_for_slow(self, task: asyncio.Task[Any], thread: Thread) -> None:
        needs_workers = thread.worker is None
        self._do(self.queue.evaluation_is_slow(task, thread.key, needs_workers=needs_workers))
        try:
            if not (await asyncio.wait([task], timeout=BLOCKED_SECONDS - SLOW_SECONDS))[0]:
                self._report_blocked("evaluation", thread, "Cancel it, or continue the job.")
                await asyncio.wait([task])
        finally:
            self._do(self.queue.evaluation_ended(task))
        # So that the job is paused again by the time the user sees the answer.
        await self.catch_up()

    def _report_blocked_step(self, thread: Thread, serial: int) -> None:
        if self.queue.running_step == serial and not self._is_ending:
            self._report_blocked("step", thread, "Pause cancels it.")

    def _report_blocked(self, what: str, thread: Thread, remedy: str) -> None:
        cause = "" if thread.worker is None else ", and may be blocked by a paused thread"
        self._observer.say(f"The {what} in {thread.name} is still running{cause}. {remedy}")

    def _pick_for_pause(self) -> ThreadKey | None:
        return self.roster.pick_for_pause(self._pause_target)

    def _agent_of(self, thread: Thread) -> AgentLink:
        if thread.key.agent not in self._agents:
            raise Problem.WORKER_GONE()
        self._asked.add(thread.key.agent)
        return self._agents[thread.key.agent]

    def _leave_stop(self) -> None:
        self._cancel_evaluations()
        for agent in self._asked & self._agents.keys():
            self._agents[agent].send(messages.Forget())
        self._asked.clear()

    def _cancel_evaluations(self) -> None:
        for task in self._evaluations:
            task.cancel()
