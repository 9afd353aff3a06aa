"""Stints as they are sent, and as a black box keeps them: for each, its figures and its label.

As JSON they would add half to the cost of a timed task.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

COUNTERS = "CPU seconds", "page faults", "times preempted", "peak memory, MB"
Counters = tuple[float, float, float, float]

FIGURES = struct.Struct("<3q 7d 4q 3? 4d 2I")
"""The fields of `Stint` up to its counters. Then the characters of `udf`, and the label's bytes."""
ENCODING = "utf-8", "surrogatepass"
"""Of the label, which is `udf` and `location`."""


class Stint(NamedTuple):
    """What one thread has done at one UDF in one task. A later one with its id replaces it."""

    id: int
    thread: int
    slot: int
    """Its seat's in the black box, or -1."""
    epoch: float
    """The Unix time from which the next four count."""
    start: float
    first_call: float
    last_return: float
    end: float
    compute: float
    transfer: float
    calls: int
    rows_in: int
    rows_out: int
    errors: int
    is_timed: bool
    is_open: bool
    has_counters: bool
    counters: Counters
    udf: str
    location: str


def unpack(packed: bytes) -> Iterator[Stint]:
    end = 0
    while end < len(packed):
        *figures, cpu, faults, preempted, peak, udf_size, size = FIGURES.unpack_from(packed, end)
        end += FIGURES.size + size
        label = packed[end - size : end].decode(*ENCODING)
        counters = cpu, faults, preempted, peak
        yield Stint._make([*figures, counters, label[:udf_size], label[udf_size:]])
