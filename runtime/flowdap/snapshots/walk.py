"""Saves all that can be reached from some values, within a limit."""

from gc import get_referents
from typing import Any

from flowdap.probes.kinds import SCALARS
from flowdap.snapshots.facets import DICT, LIST, Entry, Facet, facets_of

LIMIT = 1 << 20
"""In members. Bytes count too, so this is also 256 MiB of arrays."""
SMALL_LIMIT = 256
"""For running totals, and for a UDF whose inputs have been over the limit. Also 64 KiB."""

TOO_BIG = Facet(lambda value: None)
"""Marks a value that may be changed and was not saved in full."""

_CONTAINER_WEIGHT = 4  # beside its members
_MAX_RESPITE = 4096


def walk(roots: list[Any], log: list[Entry], limit: int) -> bool:
    """Adds to the log, nearest objects first. False if the limit cut that short."""
    pending = roots.copy()
    seen = set()
    for value in pending:
        kind = type(value)
        if kind in SCALARS or (identity := id(value)) in seen:
            continue
        seen.add(identity)
        if kind is dict or kind is list:  # the general case, spelled out for speed
            limit -= len(value) + _CONTAINER_WEIGHT
            if limit < 0:
                return False
            contents = value.copy()
            log.append((value, DICT if kind is dict else LIST, contents))
            pending += get_referents(contents)
            continue
        for facet in facets_of(kind):
            weight = facet.weigh(value)
            if weight + _CONTAINER_WEIGHT > limit:
                return False
            contents = facet.read(value)
            log.append((value, facet, contents))
            members = facet.members(contents)
            limit -= max(weight, len(members)) + _CONTAINER_WEIGHT
            if not SCALARS.issuperset(map(type, members)):
                pending += members
    return True


def give_up(roots: list[Any]) -> list[Entry]:
    return [(root, TOO_BIG, None) for root in roots if type(root) not in SCALARS]


class Budget:
    """One UDF's limit. Each input in a row that exceeds it is followed by a longer respite."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._respite = 0
        self._calls_to_wait = 0

    def save(self, roots: list[Any], log: list[Entry]) -> None:
        start = len(log)
        if self._respite:
            if walk(roots, log, SMALL_LIMIT):
                return
            del log[start:]
            self._calls_to_wait -= 1
        if self._calls_to_wait <= 0:
            if walk(roots, log, self._limit):
                self._respite = 0
                return
            self._calls_to_wait = self._respite = min(4 * self._respite or 1, _MAX_RESPITE)
        log[start:] = give_up(roots)
