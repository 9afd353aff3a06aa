"""Brief tasks as they are sent, and as a black box keeps them."""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

BRIEF = struct.Struct("4q 5d")
"""Rows in and out beyond one a call, slot, calls, compute, waiting, start, last return and end.

The rest is as in the last stint with that slot. One with no end was never written whole. It never
leaves its machine, as only a process with a black box has slots.
"""
PLAIN_BRIEF = struct.Struct("16x 2q 5d")
"""The same, where the first two are nil."""


def unpack(packed: bytes, locations: Mapping[int, str]) -> dict[int, list[Sequence[Any]]]:
    """By slot, in columns: calls, rows in and out, compute, waiting, the times, and location."""
    by_slot = defaultdict(list)
    for index, brief in enumerate(BRIEF.iter_unpack(packed)):
        more_in, more_out, slot, calls, compute, away, start, returned, end = brief
        if calls and end:  # a task may call no UDF
            rows_in, rows_out = calls + more_in, calls + more_out
            location = locations.get(index, "")
            away = min(away, max(0, end - start - compute))  # a UDF's own wait is its compute
            row = calls, rows_in, rows_out, compute, away, start, returned, end, location
            by_slot[slot].append(row)
    return {slot: [*zip(*each, strict=True)] for slot, each in by_slot.items()}
