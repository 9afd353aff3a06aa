"""What an actor does with its calls. None of them raises: `report` tells the driver."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from flowdap.workflow.actors.home import Home
from flowdap.workflow.actors.links import Collected, Outlets, Route
from flowdap.workflow.errors import WorkflowError, explain, failure_in
from flowdap.workflow.shift import Shift, tidy_up
from flowdap.workflow.shipping import unpack

_BATCHES_IN_A_REPORT = 64


class Orders(NamedTuple):
    operator: str
    name: str
    parcel: bytes
    links_in: int
    route: Route
    is_collected: bool
    home: Home | None


class Report(NamedTuple):
    """Travels as a plain tuple: with any class of ours, the debugger may ship all of flowdap."""

    collected: list[bytes]
    failure: str
    is_last: bool

    @property
    def is_full(self) -> bool:
        return len(self.collected) == _BATCHES_IN_A_REPORT


class Worker:
    _shift: Shift

    def __init__(self) -> None:
        self._pile: deque[bytes] = deque()
        """Collected batches. The driver is no actor and cannot be called, so it fetches them."""
        self._failure = ""

    def begin(self, orders: Orders) -> None:
        self._operator, self._name = orders.operator, orders.name
        self._links_in = orders.links_in
        self._outlets = Outlets(orders.route, self._fail)
        self._attempt(lambda: self._start(orders))

    def take(self, port: int, payload: bytes) -> None:
        self._attempt(lambda: self._shift.take(port, payload))

    def end(self) -> None:
        self._links_in -= 1
        if not self._links_in:
            self._attempt(self._finish)

    def report(self) -> Report:
        pile = self._pile
        collected = [pile.popleft() for _ in range(min(len(pile), _BATCHES_IN_A_REPORT))]
        return Report(collected, self._failure, is_last=not (self._links_in or pile))

    def _start(self, orders: Orders) -> None:
        if orders.home:
            orders.home.move_in()
        sender = Collected(self._pile.append) if orders.is_collected else self._outlets.sender
        self._shift = Shift(unpack(orders.parcel), sender, on_error=self._fail_with)

    def _finish(self) -> None:
        self._shift.finish()
        del self._shift  # the actor lasts until the run ends, but a join's rows need not
        tidy_up()
        self._outlets.settle()

    def _attempt(self, step: Callable[[], None]) -> None:
        if not self._failure:
            try:
                step()
            except BaseException as error:
                self._fail_with(error)

    def _fail_with(self, error: BaseException) -> None:
        self._fail(failure_in(self._operator, self._name, explain(error)))

    def _fail(self, failure: WorkflowError) -> None:
        tidy_up()
        self._failure = self._failure or str(failure)
