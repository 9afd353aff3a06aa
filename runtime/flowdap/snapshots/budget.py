"""Keeps the saving of large inputs to a small share of a job's time."""

from time import monotonic, thread_time
from typing import Any
from weakref import WeakSet

from flowdap.snapshots.facets import Entry
from flowdap.snapshots.regulars import Regulars
from flowdap.snapshots.walk import LIMIT, NO_TIME, SMALL_LIMIT, TOO_BIG, give_up, walk

CREDIT_SECONDS = 0.5
SHARE = 0.1

_NEAREST = 8


class Allowance:
    """Seconds that this process may spend. A race between threads only makes it inexact."""

    def __init__(self) -> None:
        self.refill()

    def refill(self) -> None:
        self._balance, self._as_of = CREDIT_SECONDS, monotonic()

    def is_left(self) -> bool:
        now = monotonic()
        self._balance = min(self._balance + (now - self._as_of) * SHARE, CREDIT_SECONDS)
        self._as_of = now
        return self._balance > 0

    def spend(self, seconds: float) -> None:
        self._balance -= seconds


allowance = Allowance()
_budgets: WeakSet["Budget"] = WeakSet()


class Budget:
    """One UDF's. A row that goes from one UDF to the next has not come again."""

    def __init__(self) -> None:
        self.regulars = Regulars()
        _budgets.add(self)

    def admit(self, container: object, long: list[Any]) -> bool:
        """Whether generated code may loop over it. `long` gets the time, then such containers."""
        if id(container) in self.regulars.known or not allowance.is_left():
            return False
        long += (container,) if long else (thread_time(), container)
        return True

    def save(self, roots: list[Any], log: list[Entry], long: list[Any] | None = None) -> None:
        start, known = len(log), self.regulars.known
        is_small = walk(roots, log, SMALL_LIMIT, known)
        if is_small and not long:
            return
        began, *large = long or [thread_time()]
        if not is_small:
            large += (entry[0] for entry in (*log[start : start + _NEAREST], log[-1]))
            del log[start:]
            if not allowance.is_left():
                log += give_up(roots, NO_TIME, known)
            elif not walk(roots, log, LIMIT, known):
                log[start:] = give_up(roots, TOO_BIG, known)
        self.regulars.meet(large)
        allowance.spend(thread_time() - began)


def before_retry(row: set[int]) -> None:
    """These objects, by id, are about to come again, and are to be saved as they were before."""
    allowance.refill()
    for budget in list(_budgets):
        budget.regulars.forget(row)
