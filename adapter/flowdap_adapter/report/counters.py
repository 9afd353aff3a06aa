"""Tasks of one UDF should be alike, so the counter that varies most is the first to look at."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from flowdap_adapter.recording.profile import Task
from flowdap_adapter.report.figures import seconds_of


class Counter(NamedTuple):
    name: str
    is_time: bool
    values: list[float | None]
    """One for each task, or None where it has none."""
    variation: float
    """The standard deviation over the mean."""


def ranked_counters(tasks: Sequence[Task]) -> list[Counter]:
    """The most varied first. Those that are nought throughout are left out."""
    times: dict[str, list[float | None]] = {
        "task time": [seconds_of(task) for task in tasks],
        "time in your code": [task.compute for task in tasks],
        "time in transfer": [task.transfer for task in tasks],
        "time per row": [
            task.compute / task.rows_in if task.compute and task.rows_in else None for task in tasks
        ],
    }
    counts: dict[str, list[float | None]] = {
        "rows in": [task.rows_in for task in tasks],
        "rows out": [task.rows_out for task in tasks],
    }
    for name in dict.fromkeys(name for task in tasks for name in task.counters):
        counts.setdefault(name, [task.counters.get(name) for task in tasks])
    counters = [
        Counter(name, columns is times, values, _variation(values))
        for columns in (counts, times)
        for name, values in columns.items()
        if any(values)
    ]
    return sorted(counters, key=lambda counter: -counter.variation)


def _variation(values: Sequence[float | None]) -> float:
    known = [value for value in values if value is not None]
    mean = statistics.fmean(known)
    deviation = math.dist(known, [mean] * len(known)) / math.sqrt(len(known))
    return deviation / abs(mean) if mean else 0.0
