"""Sums over tasks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from flowdap_adapter.recording.profile import Task


def seconds_of(task: Task) -> float:
    """What it cost. UDFs that run in the same task each bear their own part, if they are timed."""
    if task.compute is None:
        return task.end - task.start
    return task.compute + (task.transfer or 0.0)


@dataclass(frozen=True)
class Figures:
    """Of a UDF, or of what one worker did for it."""

    tasks: Sequence[Task]

    @cached_property
    def is_timed(self) -> bool:
        return any(task.compute is not None for task in self.tasks)

    @cached_property
    def seconds(self) -> float:
        return sum(map(seconds_of, self.tasks))

    @cached_property
    def compute(self) -> float:
        return sum(task.compute or 0.0 for task in self.tasks)

    @cached_property
    def transfer(self) -> float:
        return sum(task.transfer or 0.0 for task in self.tasks)

    @cached_property
    def calls(self) -> int:
        return sum(task.calls for task in self.tasks)

    @cached_property
    def rows_in(self) -> int:
        return sum(task.rows_in for task in self.tasks)

    @cached_property
    def rows_out(self) -> int:
        return sum(task.rows_out for task in self.tasks)

    @cached_property
    def errors(self) -> int:
        return sum(task.errors for task in self.tasks)

    @cached_property
    def by_worker(self) -> dict[int, "Figures"]:
        groups = defaultdict(list)
        for task in self.tasks:
            groups[task.worker].append(task)
        return {worker: Figures(groups[worker]) for worker in sorted(groups)}
