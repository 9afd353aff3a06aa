"""Drives the stop queue through random orders of events, and checks what it promises."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap.wire.messages import Mode, Release, StepKind
from flowdap_adapter.coordinator.stops import Send, Show, StopQueue, ThreadKey, Vanished
from tests.coordinator.model import Agent


def name(stop):
    return stop.thread.agent, stop.ticket


class World:
    def __init__(self, random, pause_job):
        self.random = random
        self.queue = StopQueue(pause_job=pause_job, pick_thread=lambda: self.any(self.threads))
        self.agents = {}
        self.threads = []
        self.numbers = itertools.count(1)
        self.shown = None
        self.is_whole_job = False
        self.held = {}
        """Hits that have arrived and are not yet released."""
        self.owed = set()
        """Those of them that the user has yet to see."""
        self.seen = set()
        self.sent = {}
        self.acknowledged = {}
        self.silent = set()
        self.evaluations = []

    def any(self, choices):
        return self.random.choice(list(choices)) if choices else None

    def do(self, commands):
        for command in commands:
            match command:
                case Send(agent, Release(ticket) as message):
                    assert (agent, ticket) not in self.owed, "a hit was lost"
                    assert self.held.pop((agent, ticket), None), "released twice"
                    self.agents[agent].inbox.append(message)
                case Send(agent, orders):
                    self.sent[agent] = orders
                    self.agents[agent].inbox.append(orders)
                case Show(stop, whole_job):
                    self.show(stop, whole_job)
                case Vanished(stop):
                    assert stop == self.shown
                    self.shown = None
        assert self.queue.shown == self.shown
        if self.shown and self.is_whole_job and not self.evaluations:
            assert all(self.sent[number].mode == Mode.HOLD for number in self.agents)

    def show(self, stop, whole_job):
        assert self.shown is None, "two stops at once"
        assert stop.thread in self.threads
        if stop.ticket:
            assert name(stop) in self.held
            assert name(stop) not in self.seen, "shown twice"
            self.seen.add(name(stop))
            self.owed.discard(name(stop))
        for number in self.agents.keys() - self.silent if whole_job else ():
            assert self.acknowledged.get(number) == self.sent[number].serial
            assert self.agents[number].orders.mode == Mode.HOLD
        self.shown, self.is_whole_job = stop, whole_job

    def excuse(self, matches):
        self.owed -= {key for key, stop in self.held.items() if matches(stop)}

    def forget(self, matches):
        self.excuse(matches)
        self.held = {key: stop for key, stop in self.held.items() if not matches(stop)}

    # The job

    def join(self):
        if len(self.agents) < 3:
            number = next(self.numbers)
            self.agents[number] = Agent(number)
            self.threads += [ThreadKey(number, each) for each in self.agents[number].tickets]
            self.do(self.queue.agent_joined(number))

    def leave(self):
        if number := self.any(self.agents):
            del self.agents[number]
            self.threads = [each for each in self.threads if each.agent != number]
            self.forget(lambda stop: stop.thread.agent == number)
            self.do(self.queue.agent_left(number))

    def move(self):
        agent = self.any(self.agents.values())
        if agent and (thread := self.any(agent.tickets)):
            luck = self.random.random()
            if luck < 0.03:
                agent.withdraw(thread)
            elif not agent.can_move(thread):
                return
            elif luck < 0.06:
                agent.end(thread)
            elif luck < 0.3:
                agent.leave_call(thread)
            else:
                agent.hit(thread, self.any([None, 1, 2]), counts=luck < 0.85)

    def deliver_down(self):
        if agent := self.any([each for each in self.agents.values() if each.inbox]):
            agent.take()

    def deliver_up(self):
        if not (agent := self.any([each for each in self.agents.values() if each.outbox])):
            return
        match agent.outbox.popleft():
            case "acknowledged", serial:
                self.acknowledged[agent.number] = serial
                self.silent.discard(agent.number)
                self.do(self.queue.acknowledged(agent.number, serial))
            case "hit", stop, counts, ends:
                self.held[name(stop)] = stop
                self.owed |= {name(stop)} if counts else set()
                self.do(self.queue.hit(stop, counts=counts, ends_step=ends))
            case "step left", serial:
                self.do(self.queue.step_left(serial))
            case "withdrawn", ticket:
                self.excuse(lambda stop: name(stop) == (agent.number, ticket))
                self.held.pop((agent.number, ticket), None)
                self.do(self.queue.withdrawn(agent.number, ticket))
            case "ended", thread:
                self.threads.remove(key := ThreadKey(agent.number, thread))
                self.forget(lambda stop: stop.thread == key)
                self.do(self.queue.thread_ended(key))

    # The user

    def resume(self):
        self.shown, self.evaluations = None, []
        self.do(self.queue.resume())

    def pause(self):
        if self.shown and not self.is_whole_job:  # it is shown again, for the whole job
            self.seen.discard(name(self.shown))
            self.shown, self.evaluations = None, []
        self.do(self.queue.pause())

    def step(self):
        if self.shown:
            thread = self.any([self.shown.thread, self.any(self.threads)])
            self.shown, self.evaluations = None, []
            self.excuse(lambda stop: stop.thread == thread)
            self.do(self.queue.step(thread, StepKind.OVER, needs_workers=thread.agent == 1))

    def remove_breakpoint(self):
        self.excuse(lambda stop: stop.breakpoint == 1)
        self.do(self.queue.dismiss(lambda stop: stop.breakpoint == 1))
        assert all(stop.breakpoint != 1 for stop in self.queue.waiting)

    # Time

    def slow_step(self):
        if serial := self.queue.running_step:
            self.do(self.queue.step_is_slow(serial))

    def slow_evaluation(self):
        if self.evaluations:
            self.do(self.queue.evaluation_ended(self.evaluations.pop()))
        elif self.shown:
            key, thread = next(self.numbers), self.any(self.threads)
            self.evaluations.append(key)
            self.do(self.queue.evaluation_is_slow(key, thread, needs_workers=thread.agent == 1))

    def lose_patience(self):
        if number := self.any(self.queue.unacknowledged):
            self.silent.add(number)
            self.do(self.queue.stop_waiting([number]))

    def deliver_all(self):
        while any(agent.inbox or agent.outbox for agent in self.agents.values()):
            self.deliver_down()
            self.deliver_up()


WEIGHTS = {
    **dict.fromkeys([World.move, World.deliver_down, World.deliver_up], 20),
    **dict.fromkeys([World.join, World.resume, World.step, World.deliver_all], 4),
    **dict.fromkeys([World.slow_step, World.slow_evaluation, World.pause], 2),
    **dict.fromkeys([World.leave, World.remove_breakpoint, World.lose_patience], 1),
}


@settings(max_examples=600)
@given(st.randoms(use_true_random=True), st.booleans(), st.integers(0, 400))
def test_any_order_of_events(random, pause_job, length):
    world = World(random, pause_job)
    for event in random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=length):
        event(world)

    # A pause always brings a stop, and continuing from each stop sets the whole job running.
    world.deliver_all()
    world.pause()
    world.deliver_all()
    assert world.shown or not world.threads
    for _ in range(len(world.threads) + 2):
        world.resume()
        world.deliver_all()
    assert not world.queue.is_paused
    assert not world.held
    for agent in world.agents.values():
        assert (agent.orders.mode, agent.orders.step) == (Mode.RUN, None)
        assert all(map(agent.can_move, agent.tickets))
