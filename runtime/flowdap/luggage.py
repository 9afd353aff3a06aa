"""Line states that ride beside rows, on an engine that knows which row came from which.

States are kept by the id of their term. One that is missing is unknown, which is never "false".
"""

import pickle
from collections.abc import Callable, Iterable, Mapping
from typing import Any

States = Mapping[int, Any]
"""For `ever`, a bool. For `at`, a pair: what tells this capture from all others, and the value."""
Sealed = memoryview
"""Pickled states, which stay so until something reads them. A view keeps its whole batch alive."""

NO_ANCESTOR = None
SEVERAL_ANCESTORS = "several"

NOTHING: States = {}

inbound: States | Sealed = NOTHING
"""Those of the row that this process's UDF is being called on."""
_last_opened: tuple[object, States] = NOTHING, NOTHING
has_arrived = False
"""Whether any row has come to this process with states."""
before_leaving: Callable[[], None] | None = None
"""The engine calls it before it sends rows away. It writes out what their states refer to."""
after_run: Callable[[Iterable[int]], None] | None = None
"""The driver calls it with the ids of a run's processes. It frees what they have written out."""


class Carried:
    """A row, or a UDF's result, with its states. No code of the user's ever sees one."""

    __slots__ = ("row", "states")

    def __init__(self, row: object, states: States | Sealed) -> None:
        self.row = row
        self.states = states

    def __bool__(self) -> bool:
        return bool(self.row)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.row, opened(self.states))


def _arrive(row: object, states: States) -> Carried:
    global has_arrived
    has_arrived = True
    return Carried(row, states)


def sealed(states: States | Sealed) -> Sealed:
    if type(states) is Sealed:
        return states
    return Sealed(pickle.dumps(states, pickle.HIGHEST_PROTOCOL))


def opened(states: States | Sealed) -> States:
    return pickle.loads(states) if isinstance(states, Sealed) else states


def open_inbound() -> States:
    """For any thread. So it leaves `inbound` alone, which may by now be the next row's."""
    global _last_opened
    wanted, (known, states) = inbound, _last_opened
    if known is not wanted:
        _last_opened = wanted, (states := opened(wanted))
    return states


def bare(row: object) -> Any:
    return row.row if type(row) is Carried else row


def states_of(row: object) -> States:
    return opened(row.states) if type(row) is Carried else NOTHING


def with_states(row: object, states: States | Sealed) -> object:
    return Carried(row, states) if states else row


def combined(first: States, *others: States) -> States:
    """The states of a row that was made from several."""
    for other in others:
        first = dict(_combine(first, other))
    return first


def _combine(one: States, other: States) -> Iterable[tuple[int, Any]]:
    for term in one.keys() | other.keys():
        if one.get(term) is True or other.get(term) is True:
            yield term, True
        elif term in one and term in other:
            mine, theirs = one[term], other[term]
            if mine is NO_ANCESTOR or theirs is NO_ANCESTOR or mine is False:
                yield term, theirs if mine is NO_ANCESTOR else mine
            else:
                is_one_capture = type(mine) is type(theirs) is tuple and mine[0] == theirs[0]
                yield term, mine if is_one_capture else SEVERAL_ANCESTORS
