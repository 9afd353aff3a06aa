"""A batch as it travels: a pickled list of rows or, if they have line states, a pickled pair of
that pickle and the states' sizes, followed by the states.

Each row's states are sealed on their own, so an operator that only passes them on neither unpickles
nor copies them. Such a worker wakes to cold caches, so this leans on code that it runs anyway.
"""

import pickle
from collections.abc import Sequence
from typing import NamedTuple

from flowdap import luggage
from flowdap.luggage import Carried, Sealed
from flowdap.workflow.encoding import Row, decode, encode

_ROOM_FOR_STATES = 4
"""Times the room for rows. Else batches would shrink, and every operator pay for more of them."""


class Batch(NamedTuple):
    parts: Sequence[bytes | Sealed]
    """End to end, they are the payload."""
    weight: int
    """How many bytes of a batch's room it takes."""


def pack(rows: list[Row]) -> Batch:
    if luggage.before_leaving:
        luggage.before_leaving()
    bare, states, sizes = [], [], []
    for each in rows:
        if type(each) is not Carried:
            return Batch([pickled := encode(rows)], len(pickled))
        bare.append(each.row)
        states.append(seal := luggage.sealed(each.states))
        sizes.append(len(seal))
    head = pickle.dumps((encode(bare), sizes), pickle.HIGHEST_PROTOCOL)
    return Batch([head, *states], max(len(head), (len(head) + sum(sizes)) // _ROOM_FOR_STATES))


def pack_bare(rows: list[Row]) -> Batch:
    """For rows that no UDF will see again."""
    return pack(list(map(luggage.bare, rows)) if type(rows[0]) is Carried else rows)


def unpack(payload: bytes) -> tuple[list[Row], bytes]:
    """The rows, and a pickle in which to find them again."""
    head = decode(payload)
    if type(head) is list:
        return head, payload
    pickled, sizes = head
    rows, whole, start = decode(pickled), memoryview(payload), len(payload) - sum(sizes)
    for index, size in enumerate(sizes):
        rows[index] = Carried(rows[index], whole[start : start + size])
        start += size
    luggage.has_arrived = True
    return rows, pickled
