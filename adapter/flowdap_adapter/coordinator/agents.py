"""The job's agents, as the coordinator talks to them: one at a time, or all at once."""

import asyncio
import itertools
import resource
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from flowdap.wire import messages
from flowdap_adapter.coordinator.channel import Peer
from flowdap_adapter.errors import Problem, Refusal

SILENT_SECONDS = 3
"""How long a stop or a new breakpoint waits for an agent that does not answer."""
ANSWER_SECONDS = 10

_CROWD = 100

_Taker = Callable[[messages.Answer | None], None]
"""Is given None if the agent has gone."""


class AgentLink:
    def __init__(
        self, peer: Peer, on_message: Callable[[object], None], on_close: Callable[[], None]
    ) -> None:
        self.send = peer.send
        self._on_message = on_message
        self._on_close = on_close
        self._answers: dict[int, _Taker] = {}

    def ask(self, ask: messages.Ask, take: _Taker) -> None:
        self.send(ask)
        self._answers[ask.id] = take

    def withdraw(self, ask: messages.Ask) -> None:
        if self._answers.pop(ask.id, None):
            self.send(messages.Cancel(ask.id))

    def received(self, message: object) -> None:
        if not isinstance(message, messages.Answer):
            self._on_message(message)
        elif take := self._answers.pop(message.id, None):
            take(message)

    def closed(self) -> None:
        while self._answers:
            self._answers.popitem()[1](None)
        self._on_close()


class Agents(dict[int, AgentLink]):
    """Those that are connected, by number."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._with_handles: set[int] = set()

    def add(self, number: int, link: AgentLink) -> None:
        self[number] = link
        if len(self) == _CROWD:  # not sooner, as a job that is launched later would inherit it
            _allow_all_descriptors()

    def remove(self, number: int) -> None:
        del self[number]
        self._with_handles.discard(number)

    def broadcast(self, message: object, *, with_next: bool = False) -> None:
        for link in self.values():
            link.send(message, with_next=with_next)

    async def ask(
        self, agent: int, question: messages.Question, seconds: float | None = ANSWER_SECONDS
    ) -> Any:
        if agent not in self:
            raise Problem.WORKER_GONE()
        answer = (await self._ask_each({agent: self[agent]}, question, seconds))[agent]
        if isinstance(answer, Refusal):
            raise answer
        return answer

    async def ask_all(
        self, question: messages.Question, seconds: float = ANSWER_SECONDS
    ) -> dict[int, Any]:
        """By agent: its answer, or the `Refusal` that stands for it."""
        return await self._ask_each(dict(self), question, seconds) if self else {}

    async def catch_up(self, *, wants_counts: bool = True) -> None:
        """Waits until agents have taken all that was sent."""
        await self.ask_all(messages.Ping(wants_counts), SILENT_SECONDS)

    def forget_handles(self) -> None:
        while self._with_handles:
            self[self._with_handles.pop()].send(messages.Forget())

    async def _ask_each(
        self, links: dict[int, AgentLink], question: messages.Question, seconds: float | None
    ) -> dict[int, Any]:
        """One message and one timer serve them all."""
        if not isinstance(question, messages.Ping):
            self._with_handles.update(links)
        ask = messages.Ask(next(self._ids), question)
        answers: dict[int, messages.Answer | None] = {}
        are_in = asyncio.Event()

        def take(agent: int, answer: messages.Answer | None) -> None:
            answers[agent] = answer
            if len(answers) == len(links):
                are_in.set()

        try:
            for agent, link in links.items():
                link.ask(ask, partial(take, agent))
            with suppress(TimeoutError):
                await asyncio.wait_for(are_in.wait(), seconds)
        finally:
            for agent in links.keys() - answers.keys():
                links[agent].withdraw(ask)
        return {e: _outcome(answers[e]) if e in answers else Problem.WORKER_SILENT() for e in links}


def _outcome(answer: messages.Answer | None) -> Any:
    if answer is None:
        return Problem.WORKER_GONE()
    return answer.body if answer.error is None else Problem.WORKER_SAYS(detail=answer.error)


def _allow_all_descriptors() -> None:
    """Each agent takes one, and most systems begin with a limit of 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
