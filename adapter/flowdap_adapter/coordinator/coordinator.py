"""Connects a job's agents to the stop queue, the roster and the breakpoints."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from flowdap.wire import messages
from flowdap_adapter.coordinator.agents import AgentLink, Agents
from flowdap_adapter.coordinator.breaches import Breaches
from flowdap_adapter.coordinator.breakpoints import Breakpoint, BreakpointTable, Kind
from flowdap_adapter.coordinator.casebook import OnError, Policy, open_casebook
from flowdap_adapter.coordinator.channel import Peer
from flowdap_adapter.coordinator.dataflow import Dataflow
from flowdap_adapter.coordinator.deaths import Deaths
from flowdap_adapter.coordinator.editing import Editing
from flowdap_adapter.coordinator.filters import Filters
from flowdap_adapter.coordinator.givens import Givens
from flowdap_adapter.coordinator.hangs import Hangs
from flowdap_adapter.coordinator.inbox import Inbox
from flowdap_adapter.coordinator.logs import LogLimit
from flowdap_adapter.coordinator.patience import Patience
from flowdap_adapter.coordinator.repairing import Repairing
from flowdap_adapter.coordinator.roster import Roster, Thread
from flowdap_adapter.coordinator.sources import Sources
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
from flowdap_adapter.summaries.summarizer import Summarizer

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.profiler import Profiler
    from flowdap_adapter.coordinator.spans.spans import Spans

_POST_MORTEM = {"udf": Problem.POST_MORTEM, "uncaught": Problem.STEP_AFTER_END}


@dataclass(frozen=True)
class Settings:
    pause_job: bool = True
    stop_on_entry: bool = False
    policy: Policy = field(default_factory=Policy)
    state_transfer: messages.Transfer = "auto"


class Observer(Protocol):
    def stopped(self, thread: Thread, stop: Stop, whole_job: bool) -> None: ...
    def continued(self, thread: Thread) -> None: ...
    def thread_changed(self, thread: Thread, started: bool) -> None: ...
    def breakpoint_changed(self, breakpoint: Breakpoint) -> None: ...
    def logged(self, breakpoint: Breakpoint, text: str) -> None: ...
    def printed(self, text: str) -> None: ...
    def say(self, text: str, without_data: str | None = None) -> None: ...
    async def await_shown(self) -> None: ...


class Coordinator:
    def __init__(
        self, settings: Settings, breakpoints: BreakpointTable, filters: Filters, observer: Observer
    ) -> None:
        self.roster = Roster()
        self.queue = StopQueue(pause_job=settings.pause_job, pick_thread=self._pick_for_pause)
        self.agents = Agents()
        self.ask_agent, self.ask_all = self.agents.ask, self.agents.ask_all
        self.catch_up = self.agents.catch_up
        self._patience = Patience(self)
        self.has_had_agents = False
        self.say = observer.say
        self.sources = Sources()
        self.editing = Editing(self, breakpoints)
        self.repairing = Repairing(self)
        self.casebook = open_casebook(settings.policy, self.sources, self.say)
        self.breaches = Breaches(self.sources, self.say)
        self.dataflow = Dataflow()
        self.givens = Givens(self.dataflow, self.sources)
        self.spans: Spans | None = None
        """Set once a breakpoint has had a term."""
        self.profiler: Profiler | None = None
        if settings.policy.record or settings.policy.timed_kinds != []:
            from flowdap_adapter.coordinator import profiler

            self.profiler = profiler.Profiler(self, settings.policy.timed_kinds)
        self.log_limit = LogLimit(self.say)
        self.on_leaving: Callable[[int], None] = lambda status: None
        """Called while the driver waits to exit, with what its status looks set to be."""
        self.deaths = Deaths(self)
        self.hangs = Hangs(self)
        self.summarizer = Summarizer(self)
        self._filters = filters
        self._sent_breakpoints: messages.SetBreakpoints | None = None
        self._inbox = Inbox(self, breakpoints, filters, observer)
        self._settings = settings
        self._breakpoints = breakpoints
        self._observer = observer
        self._numbers = itertools.count(1)
        self._shown: Thread | None = None
        self._stops_left = 0
        self._pause_target: int | None = None
        self.is_ending = False

    # What the user asks for

    def pause(self, thread_id: int | None) -> None:
        self._pause_target = thread_id
        self._patience.cancel_evaluations()
        self.carry_out(self.queue.pause())

    def resume(self) -> None:
        self._waive(self.queue.shown)
        self._leave_stop()
        self.carry_out(self.queue.resume())

    def resume_after_command(self, thread: Thread) -> None:
        """The client did not ask for it, so it has to be told."""
        self._leave_stop()
        self._observer.continued(thread)
        self.carry_out(self.queue.resume(also=thread.key))

    async def let_go(self) -> None:
        """The client has left. Its breakpoints go, and so do the stops that it would have seen."""
        self._breakpoints.clear()
        if self.spans:
            self.spans.followed = None
        self.send_breakpoints()
        self.agents.broadcast(self._filters_for_agents())
        waits = self.casebook.policy.on_error == "stop"
        self.carry_out(self.queue.dismiss(lambda stop: not (waits and stop.failure)))
        self.resume()
        await self.catch_up()

    def show_again(self) -> None:
        """After a refusal: some clients have already taken the stop off the screen."""
        if (stop := self.queue.shown) and self._shown:
            self._observer.stopped(self._shown, stop, self.queue.holds_job)

    def step(self, thread: Thread, kind: messages.StepKind) -> None:
        if self.queue.shown is None:
            raise Problem.NOT_STOPPED()
        stop = self.queue.stop_of(thread.key)
        refusal = _POST_MORTEM.get(stop.failure.filter) if stop and stop.failure else None
        if refusal and kind != messages.StepKind.RESTART:
            raise refusal()
        if kind != messages.StepKind.RESTART:
            self._waive(stop)
        self._leave_stop()
        self.carry_out(self.queue.step(thread.key, kind, needs_workers=thread.worker is None))
        self._patience.time_step(thread)

    async def breakpoints_changed(self, removed: set[int]) -> None:
        """Returns once the change is in force in every process that answers."""
        self.send_breakpoints(will_ask=True)
        self.carry_out(self.queue.dismiss(lambda stop: stop.breakpoint in removed))
        await self.catch_up(wants_counts=False)

    async def filters_changed(self, removed: set[str]) -> None:
        self.breaches.start_afresh()
        self.agents.broadcast(self._filters_for_agents())
        self.carry_out(
            self.queue.dismiss(lambda stop: bool(stop.failure and stop.failure.filter in removed))
        )
        await self.catch_up()

    async def set_on_error(self, on_error: OnError) -> None:
        self.casebook.policy.on_error = on_error
        await self.filters_changed(set())

    def send_breakpoints(self, *, driver_waits: bool = False, will_ask: bool = False) -> None:
        """Not every editor says when a file is saved, or moves its breakpoints itself."""

        def is_unstarted(udf: str) -> bool:
            is_still = driver_waits or self.queue.shown is not None
            return is_still and all(each.udf != udf for each in self.roster.tallies())

        changed = self._breakpoints.follow_saves()
        if self.spans or any(each.spellings for each in self._breakpoints):
            changed += self.get_spans().bind(self._breakpoints, is_unstarted)
        for breakpoint in changed:
            self._observer.breakpoint_changed(breakpoint)
        if (wanted := self._breakpoints_for_agents()) != self._sent_breakpoints:
            self._sent_breakpoints = wanted
            self.agents.broadcast(wanted, with_next=will_ask)
        for each in self._breakpoints:
            if each.hopeless and not self.givens.hold(*each.hopeless):
                each.hopeless = None
                self._observer.breakpoint_changed(each)

    def send_givens(self) -> None:
        if self.dataflow.is_whole and any(each.wish.condition for each in self._breakpoints):
            self.send_breakpoints()

    def get_spans(self) -> "Spans":
        from flowdap_adapter.coordinator.spans.spans import Spans  # slow to import

        transfer = self._settings.state_transfer
        self.spans = self.spans or Spans(self.dataflow, self.sources, transfer, self.say)
        return self.spans

    async def follow(self, thread: Thread, frame: int, options: str) -> str:
        from flowdap_adapter.coordinator.spans.following import follow

        text = await follow(self, self._breakpoints, thread, frame, options)
        self._waive(self.queue.stop_of(thread.key))
        self.resume_after_command(thread)
        return text

    def stop_following(self) -> None:
        self._breakpoints.replace(Kind.FOLLOWING, [])
        self.get_spans().followed = None
        self.send_breakpoints()

    def _breakpoints_for_agents(self) -> messages.SetBreakpoints:
        traced = self.spans.for_agents() if self.spans else []
        wanted = self._breakpoints.for_agents(self.sources, traced)
        has_conditions = any(each.condition for each in wanted.breakpoints)
        return wanted.replace(givens=self.givens.for_agents()) if has_conditions else wanted

    def enqueue(self, stop: Stop) -> None:
        if stop.thread.agent in self.agents:
            self.carry_out(self.queue.hit(stop, counts=True))

    def dismiss(self, stop: Stop) -> None:
        """Lets a hit go unseen, whether or not it is in the queue."""
        if stop in self.queue.waiting:
            self.carry_out(self.queue.dismiss(stop.__eq__))
        elif stop.thread.agent in self.agents and stop != self.queue.shown:
            self.carry_out(self.queue.hit(stop, counts=False))

    async def ask(self, thread: Thread, question: messages.Question) -> Any:
        """About the stop on show. Handles that outlived it would lead into a call that moves."""
        stops_left = self._stops_left
        answer = await self.ask_agent(thread.key.agent, question)
        if stops_left != self._stops_left:
            raise Problem.CANCELLED()
        return answer

    async def evaluate(self, thread: Thread, question: messages.Question) -> Any:
        """Asks a question that runs the user's code, and so may take any time."""
        udf = self.dataflow.udfs.get(thread.state.udf or "")
        if isinstance(question, messages.Decide) or (udf and udf.kind == "filter"):
            self.givens.distrust()
            self.send_givens()
        return await self._patience.evaluate(thread, question)

    async def graph(self) -> dict[str, Any]:
        await self.catch_up()
        return self.describe_graph()

    def describe_graph(self) -> dict[str, Any]:
        graph = self.dataflow.describe(self.roster.tallies())
        if self.profiler:
            self.profiler.annotate(graph["nodes"])
        for node in graph["nodes"]:
            if node["udf"] and (place := self.dataflow.udfs[node["id"]].place):
                node |= {"path": place.path, "line": self.sources.saved_line(place)}
        return graph | {"states": self.spans.describe() if self.spans else []}

    def close(self, status: int) -> None:
        """The job has ended."""
        self.log_limit.sum_up()
        self.breaches.sum_up(self.roster.tallies())
        if self.spans:
            self.spans.close()
        if self.profiler:
            self.profiler.close()
        self.casebook.close(status)
        self.summarizer.close()

    def prepare_to_end(self) -> None:
        """From here on, processes that vanish are no news, and release no one."""
        self.is_ending = True

    # Agents come and go

    def greet(self, peer: Peer, hello: messages.Hello) -> AgentLink:
        number = next(self._numbers)
        agent = AgentLink(peer, partial(self._inbox.receive, number), partial(self._lose, number))
        self.agents.add(number, agent)
        process = self.roster.join(number, hello.pid, hello.host)
        stop_on_entry = self._settings.stop_on_entry and not self.has_had_agents
        self.has_had_agents = True
        agent.send(
            messages.Welcome(process.is_driver, self._breakpoints.just_my_code, stop_on_entry)
        )
        agent.send(self._breakpoints_for_agents())
        agent.send(self._filters_for_agents())
        if self.profiler:
            agent.send(self.profiler.settings_for(number))
        agent.send(self.editing.applied)
        self.carry_out(self.queue.agent_joined(number))
        return agent

    def _lose(self, agent: int) -> None:
        self.agents.remove(agent)
        if self.profiler:
            self.profiler.lose(agent)
        self.deaths.examine(agent)
        threads = self.roster.leave(agent)
        self.carry_out(self.queue.agent_left(agent))
        for thread in threads:
            self._observer.thread_changed(thread, started=False)

    # What follows

    def carry_out(self, commands: Iterable[Command]) -> None:
        for command in () if self.is_ending else commands:
            match command:
                case Send(agent, message):
                    self.agents[agent].send(message)
                case Show(stop, whole_job):
                    self._shown = self.roster[stop.thread]
                    self.repairing.note_shown(stop)
                    self.editing.expect_edit()
                    self._observer.stopped(self._shown, stop, whole_job)
                case Vanished() if self._shown:
                    self._leave_stop()
                    self._observer.say(f"{self._shown.name} went away while it was stopped.")
                    self._observer.continued(self._shown)
        if self.profiler:
            self.profiler.note_paused(self.queue.holds_job)
        self._patience.time_acknowledgements()

    def _pick_for_pause(self) -> ThreadKey | None:
        return self.roster.pick_for_pause(self._pause_target)

    def _filters_for_agents(self) -> messages.SetFilters:
        on, stops = self._filters.on, self.casebook.policy.on_error == "stop"
        return messages.SetFilters(
            list(on.values()) if stops else [],
            self.casebook.wants_failures,
            counts_breaches="contract" in on and not stops,
        )

    def _waive(self, stop: Stop | None) -> None:
        self.breaches.waive(stop)
        self.carry_out(self.queue.dismiss(lambda e: e is not stop and self.breaches.is_waived(e)))

    def _leave_stop(self) -> None:
        self._stops_left += 1
        self._patience.cancel_evaluations()
        self.agents.forget_handles()
