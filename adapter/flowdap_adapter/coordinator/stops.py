"""The stop queue and the pause. Events go in and commands come out; there is no I/O and no clock.

Each event changes a few facts. What agents should be doing is then derived from the facts afresh,
and whatever differs from their last orders is sent. All but the few agents that the facts name get
the same orders, so an event that leaves those as they are costs the same in a job of any size.
"""

import itertools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from flowdap.wire.messages import Failure, Mode, Orders, Release, StepKind, StepOrder


class ThreadKey(NamedTuple):
    agent: int
    thread: int


@dataclass(frozen=True)
class Stop:
    thread: ThreadKey
    reason: str
    ticket: int | None = None
    """None if the thread did not stop by itself, but is held by the pause."""
    breakpoint: int | None = None
    text: str | None = None
    failure: Failure | None = None


@dataclass(frozen=True)
class Send:
    agent: int
    message: Orders | Release


@dataclass(frozen=True)
class Show:
    stop: Stop
    whole_job: bool


@dataclass(frozen=True)
class Vanished:
    """The stop that was being shown is gone, through no request of the user's."""

    stop: Stop


Command = Send | Show | Vanished


class Pace(Enum):
    QUICK = auto()
    SLOW = auto()
    """It may be waiting for threads that the pause holds."""
    BETWEEN_CALLS = auto()


@dataclass(frozen=True)
class _Motion:
    """A step or an evaluation: one thread moving while the job is paused."""

    thread: ThreadKey
    needs_workers: bool
    pace: Pace = Pace.QUICK


@dataclass
class _Agent:
    wanted: Orders | None = None
    """Its last orders, less their serial."""
    serial: int = 0
    acknowledged: int = 0
    is_silent: bool = False


class StopQueue:
    def __init__(self, *, pause_job: bool, pick_thread: Callable[[], ThreadKey | None]) -> None:
        """`pick_thread` names the thread to show for a pause, once there is a suitable one."""
        self.shown: Stop | None = None
        self.waiting: list[Stop] = []
        self._pause_job = pause_job
        self._pick_thread = pick_thread
        self._agents: dict[int, _Agent] = {}
        self._common = Orders()
        self._singled_out: set[int] = set()
        """The agents whose last orders may not be the common ones."""
        self._awaited: set[int] = set()
        self._wants_pause = False
        self._user_paused = False
        self._step: _Motion | None = None
        self._step_order: StepOrder | None = None
        self._evaluations: dict[Hashable, _Motion] = {}
        self._serials = itertools.count(1)
        self._releases: list[Stop] = []

    @property
    def is_paused(self) -> bool:
        return bool(self.shown or self.waiting or self._wants_pause or self.running_step)

    @property
    def holds_job(self) -> bool:
        step = self._step
        return self.is_paused and self._is_whole_job and not (step and self._lets_job_run(step))

    @property
    def running_step(self) -> int | None:
        is_running = self._step and self._step.pace != Pace.BETWEEN_CALLS
        return self._step_order.serial if self._step_order and is_running else None

    @property
    def awaits_agents(self) -> bool:
        return bool(self._awaited)

    @property
    def unacknowledged(self) -> dict[int, int]:
        """The agents that a stop would wait for, and the last orders that each acknowledged."""
        return {number: self._agents[number].acknowledged for number in self._awaited}

    def stop_of(self, thread: ThreadKey) -> Stop | None:
        return next(
            (each for each in (self.shown, *self.waiting) if each and each.thread == thread), None
        )

    # What agents do

    def agent_joined(self, agent: int) -> list[Command]:
        self._agents[agent] = _Agent()
        self._singled_out.add(agent)
        return self.settle()

    def agent_left(self, agent: int) -> list[Command]:
        del self._agents[agent]
        self._awaited.discard(agent)
        return self._forget(lambda thread: thread.agent == agent)

    def thread_ended(self, ended: ThreadKey) -> list[Command]:
        return self._forget(lambda thread: thread == ended)

    def acknowledged(self, agent: int, serial: int) -> list[Command]:
        self._agents[agent].acknowledged = serial
        self._agents[agent].is_silent = False
        self._review(agent)
        return [] if self._awaited else self.settle()

    def hit(self, stop: Stop, *, counts: bool, ends_step: int | None = None) -> list[Command]:
        """`counts` is false if the hit is no reason to stop, unless it ends the current step."""
        step, order = self._step, self._step_order
        if not counts and not (order and ends_step == order.serial):
            return [Send(stop.thread.agent, Release(stop.ticket or 0))]
        if not counts and stop.breakpoint is not None:
            stop = replace(stop, reason="step", breakpoint=None)
        if step and step.thread == stop.thread:
            self._cancel_step()
            self.waiting.insert(0, stop)
        else:
            self.waiting.append(stop)
            if step and step.pace == Pace.SLOW and stop.thread.agent == step.thread.agent:
                self._cancel_step()
        return self.settle()

    def withdrawn(self, agent: int, ticket: int) -> list[Command]:
        return self._drop(lambda stop: (stop.thread.agent, stop.ticket) == (agent, ticket))

    def step_left(self, serial: int) -> list[Command]:
        return self._set_pace(serial, Pace.BETWEEN_CALLS)

    # What the user does

    def pause(self) -> list[Command]:
        was_whole_job, self._user_paused = self._is_whole_job, True
        if self.shown is None:
            self._cancel_step()
            self._wants_pause = True
        elif not was_whole_job:
            self.waiting.insert(0, self.shown)
            self.shown, self._wants_pause = None, True
            self._evaluations.clear()
        return self.settle()

    def resume(self, also: ThreadKey | None = None) -> list[Command]:
        """`also` is a thread whose waiting hit, if it has one, the user has dealt with."""
        self._leave_stop(moving=also)
        self._release_waiting(lambda stop: stop.thread == also)
        self._cancel_step()
        self._wants_pause = False
        return self.settle()

    def step(self, thread: ThreadKey, kind: StepKind, *, needs_workers: bool) -> list[Command]:
        self._leave_stop(moving=thread)
        self._release_waiting(lambda stop: stop.thread == thread)
        self._step = _Motion(thread, needs_workers)
        self._step_order = StepOrder(next(self._serials), thread.thread, kind)
        return self.settle()

    def dismiss(self, is_unwanted: Callable[[Stop], bool]) -> list[Command]:
        """Lets waiting hits go unseen."""
        self._release_waiting(is_unwanted)
        return self.settle()

    def evaluation_ended(self, key: Hashable) -> list[Command]:
        self._evaluations.pop(key, None)
        return self.settle()

    # What time does

    def step_is_slow(self, serial: int) -> list[Command]:
        return self._set_pace(serial, Pace.SLOW) if self.running_step == serial else []

    def evaluation_is_slow(
        self, key: Hashable, thread: ThreadKey, *, needs_workers: bool
    ) -> list[Command]:
        if self.shown and thread.agent in self._agents:
            self._evaluations[key] = _Motion(thread, needs_workers, Pace.SLOW)
        return self.settle()

    def stop_waiting(self, silent: Iterable[int]) -> list[Command]:
        """Agents that cannot answer, as in native code that keeps the GIL, delay no more stops."""
        for number in silent:
            self._agents[number].is_silent = True
            self._review(number)
        return self.settle()

    # What follows

    def settle(self) -> list[Command]:
        step = self._step
        if step and self.waiting and self._lets_job_run(step):
            self._cancel_step()
        if not self.is_paused:
            self._user_paused = False
        commands = self._orders()
        if self.shown is None and self._step is None and not self._awaited:
            self.shown = self._next_stop()
            if self.shown:
                self._wants_pause = False
                commands.append(Show(self.shown, self._is_whole_job))
        # After the orders, or a released thread would run through a pause that still stands.
        commands += (
            Send(stop.thread.agent, Release(stop.ticket))
            for stop in self._releases
            if stop.ticket is not None
        )
        self._releases = []
        return commands

    @property
    def _is_whole_job(self) -> bool:
        return self._pause_job or self._user_paused

    @staticmethod
    def _lets_job_run(motion: _Motion) -> bool:
        return motion.pace == Pace.BETWEEN_CALLS or (
            motion.pace == Pace.SLOW and motion.needs_workers
        )

    def _next_stop(self) -> Stop | None:
        if self.waiting:
            return self.waiting.pop(0)
        thread = self._pick_thread() if self._wants_pause else None
        return Stop(thread, "pause") if thread else None

    def _orders(self) -> list[Command]:
        facts = self.shown, self._step, *self._evaluations.values()
        named, common = {each.thread.agent for each in facts if each}, self._orders_for(None)
        due: Iterable[int] = named | self._singled_out if common == self._common else self._agents
        self._common, self._singled_out = common, named
        serial = next(self._serials)
        shared = common.replace(serial=serial)  # one object, which is then encoded once
        commands: list[Command] = []
        for number in due:
            wanted = self._orders_for(number) if number in named else common
            if (agent := self._agents.get(number)) and wanted != agent.wanted:
                agent.wanted, agent.serial = wanted, serial
                self._review(number)
                orders = shared if wanted is common else wanted.replace(serial=serial)
                commands.append(Send(number, orders))
        return commands

    def _review(self, number: int) -> None:
        agent = self._agents[number]
        if agent.acknowledged < agent.serial and not agent.is_silent:
            self._awaited.add(number)
        else:
            self._awaited.discard(number)

    def _orders_for(self, agent: int | None) -> Orders:
        """None stands for any agent that the facts do not name."""
        step, evaluations = self._step, self._evaluations.values()
        order = self._step_order if step and step.thread.agent == agent else None
        if not self.holds_job:
            return Orders(step=order)
        slow = [each for each in (step, *evaluations) if each and each.pace == Pace.SLOW]
        if any(map(self._lets_job_run, evaluations)):
            mode = Mode.QUIET
        elif any(motion.thread.agent == agent for motion in slow):
            mode = Mode.FINISH_ROWS
        else:
            return Orders(mode=Mode.HOLD, step=order)
        in_view = {each.thread for each in (self.shown, *evaluations) if each}
        pinned = sorted(key.thread for key in in_view if key.agent == agent)
        return Orders(mode=mode, pinned=pinned, step=order)

    def _leave_stop(self, moving: ThreadKey | None) -> None:
        """To deal with another thread is not to let the engine have the failure in view."""
        if self.shown and self.shown.failure and moving not in (None, self.shown.thread):
            self.waiting.insert(0, self.shown)
        elif self.shown:
            self._releases.append(self.shown)
        self.shown = None
        self._evaluations.clear()

    def _release_waiting(self, matches: Callable[[Stop], bool]) -> None:
        self._releases += filter(matches, self.waiting)
        self.waiting = list(itertools.filterfalse(matches, self.waiting))

    def _cancel_step(self) -> None:
        self._step = self._step_order = None

    def _set_pace(self, serial: int, pace: Pace) -> list[Command]:
        if self._step and self._step_order and self._step_order.serial == serial:
            self._step = replace(self._step, pace=pace)
        return self.settle()

    def _forget(self, is_gone: Callable[[ThreadKey], bool]) -> list[Command]:
        if self._step and is_gone(self._step.thread):
            self._cancel_step()
        self._evaluations = {
            key: motion for key, motion in self._evaluations.items() if not is_gone(motion.thread)
        }
        return self._drop(lambda stop: is_gone(stop.thread))

    def _drop(self, is_gone: Callable[[Stop], bool]) -> list[Command]:
        self.waiting = [stop for stop in self.waiting if not is_gone(stop)]
        if self.shown is None or not is_gone(self.shown):
            return self.settle()
        vanished, self.shown = Vanished(self.shown), None
        self._evaluations.clear()
        return [vanished, *self.settle()]
