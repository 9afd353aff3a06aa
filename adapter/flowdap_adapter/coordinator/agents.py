"""One process's agent, as the coordinator talks to it."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

from flowdap.wire import messages
from flowdap_adapter.coordinator.channel import Peer
from flowdap_adapter.errors import Problem


class AgentLink:
    def __init__(
        self, peer: Peer, on_message: Callable[[object], None], on_close: Callable[[], None]
    ) -> None:
        self.send = peer.send
        self._on_message = on_message
        self._on_close = on_close
        self._is_closed = False
        self._ids = itertools.count(1)
        self._answers: dict[int, asyncio.Future[messages.Answer | None]] = {}

    async def ask(self, question: messages.Question) -> Any:
        if self._is_closed:
            raise Problem.WORKER_GONE()
        identifier = next(self._ids)
        self.send(messages.Ask(identifier, question))
        future = self._answers[identifier] = asyncio.get_running_loop().create_future()
        try:
            answer = await future
        except asyncio.CancelledError:
            self.send(messages.Cancel(identifier))
            raise
        finally:
            del self._answers[identifier]
        if answer is None:
            raise Problem.WORKER_GONE()
        if answer.error is not None:
            raise Problem.WORKER_SAYS(detail=answer.error)
        return answer.body

    def received(self, message: object) -> None:
        if not isinstance(message, messages.Answer):
            self._on_message(message)
        elif (future := self._answers.get(message.id)) and not future.done():
            future.set_result(message)

    def closed(self) -> None:
        self._is_closed = True
        for future in self._answers.values():
            if not future.done():
                future.set_result(None)
        self._on_close()
