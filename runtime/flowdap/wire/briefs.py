"""Brief tasks as they are sent, and as a black box keeps them."""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

BRIEF = struct.Struct("3q i f 4d")
"""Rows in and out beyond one a call, calls, slot, waiting, compute, start, last return and end.

The rest is as in the last stint with that slot. One with no end was never written whole. It never
leaves its machine, as only a process with a black box has slots. It fills one cache line.
"""
PLAIN_BRIEF = struct.Struct("16x q i f 4d")
"""The same, where the first two are nil."""
MAX_NAME_CHARACTERS = 300
"""Of a task. The names of a full ledger must fit in one frame, however JSON spells them."""


def unpack(packed: bytes, locations: Mapping[int, str]) -> dict[int, list[Sequence[Any]]]:
    """By slot, in columns: calls, rows in and out, compute, waiting, the times, and location."""
    by_slot = defaultdict(list)
    for index, brief in enumerate(BRIEF.iter_unpack(packed)):
        more_in, more_out, calls, slot, away, compute, start, returned, end = brief
        if calls and end:  # a task may call no UDF
            rows_in, rows_out = calls + more_in, calls + more_out
            location = locations.get(index, "")
            if away:  # a UDF's own wait is its compute
                away = min(away, max(0, end - start - compute))
            row = calls, rows_in, rows_out, compute, away, start, returned, end, location
            by_slot[slot].append(row)
    return {slot: [*zip(*each, strict=True)] for slot, each in by_slot.items()}
