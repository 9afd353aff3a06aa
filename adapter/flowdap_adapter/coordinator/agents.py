"""The job's agents, as the coordinator talks to them: one at a time, or all at once."""

import asyncio
import itertools
import resource
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flowdap.wire import messages
from flowdap_adapter.coordinator.channel import Peer
from flowdap_adapter.errors import Problem, Refusal

SILENT_SECONDS = 3
"""How long a stop or a new breakpoint waits for an agent that does not answer."""
ANSWER_SECONDS = 10

_CROWD = 100

_Awaited = asyncio.Future[messages.Answer | None]
"""None if the agent has gone."""


class AgentLink:
    def __init__(
        self, peer: Peer, on_message: Callable[[object], None], on_close: Callable[[], None]
    ) -> None:
        self.send = peer.send
        self._on_message = on_message
        self._on_close = on_close
        self._answers: dict[int, _Awaited] = {}

    def ask(self, ask: messages.Ask) -> _Awaited:
        self.send(ask)
        future = self._answers[ask.id] = asyncio.get_running_loop().create_future()
        return future

    def withdraw(self, ask: messages.Ask) -> None:
        """Does nothing once it has been answered."""
        if self._answers.pop(ask.id, None):
            self.send(messages.Cancel(ask.id))

    def received(self, message: object) -> None:
        if not isinstance(message, messages.Answer):
            self._on_message(message)
        elif future := self._answers.pop(message.id, None):
            future.set_result(message)

    def closed(self) -> None:
        while self._answers:
            self._answers.popitem()[1].set_result(None)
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

    def broadcast(self, message: object) -> None:
        for link in self.values():
            link.send(message)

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
        awaited = {agent: link.ask(ask) for agent, link in links.items()}
        try:
            await asyncio.wait(awaited.values(), timeout=seconds)
        finally:
            for link in links.values():
                link.withdraw(ask)
        return {agent: _outcome(future) for agent, future in awaited.items()}


def _outcome(future: _Awaited) -> Any:
    if not future.done():
        return Problem.WORKER_SILENT()
    if (answer := future.result()) is None:
        return Problem.WORKER_GONE()
    return answer.body if answer.error is None else Problem.WORKER_SAYS(detail=answer.error)


def _allow_all_descriptors() -> None:
    """Each agent takes one, and most systems begin with a limit of 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
