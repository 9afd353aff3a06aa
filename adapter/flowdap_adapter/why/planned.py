"""The columns that an engine's plan gives to a UDF, as if its tasks had been seen to touch them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from operator import attrgetter

from flowdap_adapter.recording.profile import Columns, Profile, Task, Touch

_TIME, _FIRST_CALL = attrgetter("time"), attrgetter("first_call")


class PlannedTouch(Touch):
    makers: Sequence[str]
    """Of a read. With none, any UDF upstream may have made it."""


class Planned:
    def __init__(self, profile: Profile) -> None:
        self._plans: defaultdict[str, list[Columns]] = defaultdict(list)
        for each in sorted({(e.udf, e.time): e for e in profile.columns}.values(), key=_TIME):
            self._plans[each.udf].append(each)
        self._tasks: defaultdict[str, list[Task]] = defaultdict(list)
        tasks = (each for each in profile.tasks.values() if each.udf in self._plans)
        for task in sorted(tasks, key=_FIRST_CALL) if self._plans else ():
            self._tasks[task.udf].append(task)

    def reads_of(self, task: Task, time: float) -> list[Touch]:
        plans = self._plans.get(task.udf, [])
        begun = bisect_right(plans, task.first_call, key=_TIME)
        touches = _touches(plans[begun - 1], task, time) if begun else []
        return [each for each in touches if each.how == "read"]

    def touches(self) -> Iterator[Touch]:
        for udf, plans in self._plans.items():
            for plan, end in zip(plans, [*map(_TIME, plans[1:]), inf], strict=True):
                if task := _standing_for(self._tasks[udf], plan.time, end):
                    # Early enough for any reader, and late enough to follow what the task read.
                    for time in task.first_call, task.last_return:
                        yield from _touches(plan, task, time)


def _touches(plan: Columns, task: Task, time: float) -> list[Touch]:
    return [PlannedTouch(task.id, time, "column", *use) for use in plan.uses]


def _standing_for(tasks: list[Task], start: float, end: float) -> Task | None:
    """The first of a query's tasks. If it had none, the results were cached from the last."""
    earlier = bisect_left(tasks, start, key=_FIRST_CALL)
    if earlier < len(tasks) and tasks[earlier].first_call < end:
        return tasks[earlier]
    return tasks[earlier - 1] if earlier else None
