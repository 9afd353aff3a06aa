"""Brief tasks as they are sent, and as a black box keeps them."""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

BRIEF = struct.Struct("<4q 5d")
"""Slot, calls, rows in, rows out, compute, waiting, start, last return and end.

The rest is as in the last stint with that slot. One with no end was never written whole.
"""


def unpack(packed: bytes, locations: Mapping[int, str]) -> dict[int, list[Sequence[Any]]]:
    """By slot: a column for each of the other fields, and one of locations."""
    by_slot, located = defaultdict(list), defaultdict(list)
    for index, brief in enumerate(BRIEF.iter_unpack(packed)):
        slot, calls, end = brief[0], brief[1], brief[-1]
        if calls and end:  # a task may call no UDF
            by_slot[slot].append(brief)
            located[slot].append(locations.get(index, ""))
    return {slot: [*zip(*each, strict=True), located[slot]][1:] for slot, each in by_slot.items()}
