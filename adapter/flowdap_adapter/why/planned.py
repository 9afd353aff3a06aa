"""The columns that an engine's plan gives to a UDF, as if its tasks had been seen to touch them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from flowdap_adapter.recording.profile import Columns, Profile, Task, Touch


class Planned:
    def __init__(self, profile: Profile) -> None:
        self._tasks = profile.tasks.values()
        self._plans: defaultdict[str, list[Columns]] = defaultdict(list)
        for each in sorted(profile.columns, key=attrgetter("time")):
            self._plans[each.udf].append(each)

    def reads_of(self, task: Task) -> list[str]:
        uses = self._plan_of(task).uses if task.udf in self._plans else []
        return [name for name, how in uses if how == "read"]

    def touches(self) -> Iterator[Touch]:
        """The first task stands for the others of its plan."""
        tasks = [each for each in self._tasks if each.udf in self._plans] if self._plans else []
        tasks.sort(key=attrgetter("first_call"), reverse=True)
        for task in {(each.udf, self._plan_of(each).time): each for each in tasks}.values():
            # Early enough for any reader, and late enough to follow all that the task has read.
            for time in task.first_call, task.last_return:
                yield from (Touch(task.id, time, "column", *e) for e in self._plan_of(task).uses)

    def _plan_of(self, task: Task) -> Columns:
        plans = self._plans[task.udf]
        return plans[max(bisect_right(plans, task.first_call, key=attrgetter("time")) - 1, 0)]
