"""A batch as it travels: the pickle of its rows and then, if they have any, their line states.

Each row's states are sealed on their own, so an operator that only passes them on neither unpickles
nor copies them.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from flowdap import luggage
from flowdap.luggage import Carried, Sealed
from flowdap.workflow.encoding import Row, decode, encode

_HEAD = struct.Struct("!cQ")
"""The mark, and how many parts there are. Their sizes follow."""
_MARK = b"L"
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
    if type(rows[0]) is not Carried or set(map(type, rows)) != {Carried}:
        return Batch([pickled := encode(rows)], len(pickled))
    pickled = encode([each.row for each in rows])
    states = [luggage.sealed(each.states) for each in rows]
    sizes = len(pickled), *map(len, states)
    head = _HEAD.pack(_MARK, len(sizes)) + _sizes(len(sizes)).pack(*sizes)
    return Batch([head, pickled, *states], max(len(pickled), sum(sizes) // _ROOM_FOR_STATES))


def pack_bare(rows: list[Row]) -> Batch:
    """For rows that no UDF will see again."""
    return pack(list(map(luggage.bare, rows)) if type(rows[0]) is Carried else rows)


def unpack(payload: bytes) -> tuple[list[Row], bytes]:
    """The rows, and a pickle in which to find them again."""
    if not payload.startswith(_MARK):
        return decode(payload), payload
    sizes = _sizes(_HEAD.unpack_from(payload)[1])
    bounds = accumulate(sizes.unpack_from(payload, _HEAD.size), initial=_HEAD.size + sizes.size)
    whole = memoryview(payload)
    rows, *states = [whole[start:end] for start, end in pairwise(bounds)]
    luggage.has_arrived = True
    return list(map(Carried, decode(pickled := bytes(rows)), states)), pickled


def _sizes(count: int) -> struct.Struct:
    return struct.Struct(f"!{count}Q")
