"""Saves all that can be reached from some values, within a limit."""

from collections.abc import Container
from gc import get_referents
from typing import Any

from flowdap.probes.kinds import SCALARS
from flowdap.snapshots.facets import DICT, LIST, Entry, Facet, facets_of

LIMIT = 1 << 20
"""In members. Bytes count too, so this is also 256 MiB of arrays."""
SMALL_LIMIT = 256
"""For running totals, and what is saved without a look at the clock. Also 64 KiB."""

UNSAVED = Facet(lambda value: None)
"""Marks a value that may be changed and was not saved in full. Its contents say why."""
TOO_BIG = "was too big to save"
NO_TIME = "was not saved, as inputs this large were slowing the job down"
REGULAR = Facet(lambda value: None)
"""Marks a large value that earlier calls had too, and that was left out as shared state."""

_CONTAINER_WEIGHT = 4  # beside its members


def walk(roots: list[Any], log: list[Entry], limit: int, regulars: Container[int] = ()) -> bool:
    """Adds to the log, nearest objects first. False if the limit cut that short, at the last."""
    pending = roots.copy()
    seen = set()
    for value in pending:
        kind = type(value)
        if kind in SCALARS or (identity := id(value)) in seen:
            continue
        seen.add(identity)
        if identity in regulars:
            log.append((value, REGULAR, None))
            continue
        if kind is dict or kind is list:  # the general case, spelled out for speed
            limit -= len(value) + _CONTAINER_WEIGHT
            if limit < 0:
                log.append((value, UNSAVED, TOO_BIG))
                return False
            contents = value.copy()
            log.append((value, DICT if kind is dict else LIST, contents))
            pending += get_referents(contents)
            continue
        for facet in facets_of(kind):
            weight = facet.weigh(value)
            if weight + _CONTAINER_WEIGHT > limit:
                log.append((value, UNSAVED, TOO_BIG))
                return False
            contents = facet.read(value)
            log.append((value, facet, contents))
            members = facet.members(contents)
            limit -= max(weight, len(members)) + _CONTAINER_WEIGHT
            if not SCALARS.issuperset(map(type, members)):
                pending += members
    return True


def give_up(roots: list[Any], why: str, regulars: Container[int] = ()) -> list[Entry]:
    return [
        (root, REGULAR, None) if id(root) in regulars else (root, UNSAVED, why)
        for root in roots
        if type(root) not in SCALARS
    ]
