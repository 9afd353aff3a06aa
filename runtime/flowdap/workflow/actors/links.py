"""A bounded, one-way stream of batches to an actor."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self, cast

from flowdap.workflow import batches, routing
from flowdap.workflow.actors import ray
from flowdap.workflow.encoding import Row
from flowdap.workflow.errors import PeerLost, WorkflowError, death_in
from flowdap.workflow.outbox import Sender

SECONDS_TO_DIE = 30
"""How long Ray may take to confirm a death. A node that is cut off never does."""

OnLoss = Callable[[WorkflowError], object]


class Peer(NamedTuple):
    """An actor, and what an error is to call it."""

    actor: Any
    operator: str
    name: str

    def loss(self, error: Exception) -> WorkflowError:
        """From a call of it that failed. The same, whoever made the call."""
        if isinstance(error, ray.exceptions.ActorUnavailableError):  # Ray may not know yet
            error = self.await_death(time.monotonic() + SECONDS_TO_DIE) or error
        is_dead = isinstance(error, ray.exceptions.ActorDiedError)
        manner = "died" if is_dead else "could not be reached"
        return death_in(self.operator, self.name, f"{manner}. Ray says: {error}")

    def await_death(self, deadline: float) -> Exception | None:
        while (left := deadline - time.monotonic()) > 0:
            try:
                with suppress(ray.exceptions.ActorUnavailableError, TimeoutError):
                    ray.get(self.actor.pid.remote(), timeout=left)
            except ray.exceptions.RayError as error:
                return cast(Exception, error)
            time.sleep(0.01)
        return None


class Route(NamedTuple):
    """Where one sender's rows go."""

    consumers: list[tuple[int, list[Peer]]]
    """For each stage that it feeds: the port, and the workers in the order of their turns."""
    partitions: bool


class Outlet(routing.Outlet):
    def __init__(self, peer: Peer, port: int, on_loss: OnLoss) -> None:
        self._peer, self._port, self._on_loss = peer, port, on_loss
        self._calls: deque[Any] = deque()

    @property
    def unfinished(self) -> int:
        return len(self._calls)

    def post(self, batch: batches.Batch) -> None:
        self._calls.append(self._peer.actor.take.remote(self._port, b"".join(batch.parts)))

    def end(self) -> None:
        self._calls.append(self._peer.actor.end.remote())

    @classmethod
    def take_receipts(cls, outlets: Sequence[Self], *, wait: bool) -> None:
        oldest = {outlet._calls[0]: outlet for outlet in outlets if outlet._calls}
        if wait:
            ray.wait(list(oldest))
        for call in ray.wait(list(oldest), num_returns=len(oldest), timeout=0)[0]:
            oldest[call]._take_receipt()

    def settle(self) -> None:
        """Waits for every receipt. Without one, a batch may never have arrived."""
        while self._calls:
            self._take_receipt()

    def _take_receipt(self) -> None:
        try:
            ray.get(self._calls[0])
        except ray.exceptions.RayError as error:
            self._on_loss(self._peer.loss(error))
            raise PeerLost from None
        self._calls.popleft()


class Outlets:
    """All those of one sender."""

    def __init__(self, route: Route, on_loss: OnLoss) -> None:
        self._consumers = [
            [Outlet(peer, port, on_loss) for peer in peers] for port, peers in route.consumers
        ]
        self.sender: Sender = routing.sender_to(self._consumers, partitions=route.partitions)

    def settle(self) -> None:
        for outlets in self._consumers:
            for outlet in outlets:
                outlet.settle()


class Collected:
    """The sender of the stage whose rows the driver wants back. No other stage takes them."""

    width = 1

    def __init__(self, keep: Callable[[bytes], object]) -> None:
        self._keep = keep

    def send(self, rows: list[Row]) -> int:
        self._keep(payload := b"".join(batches.pack_bare(rows).parts))
        return len(payload)

    def close(self) -> None:
        pass
