"""Where the search begins: what each failed call had read."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from flowdap.replay.folder import Entry
from flowdap_adapter.recording.profile import Clues, Profile, Task, Touch
from flowdap_adapter.why.cast import Cast
from flowdap_adapter.why.lineage import WRITES
from flowdap_adapter.why.planned import Planned

_MOST_EARLIER_READS = 5


@dataclass(frozen=True)
class Lead:
    failure: Entry
    read: Touch
    is_earlier: bool = False
    """The worker read it before the call, and may have kept what it found."""
    is_lacking: bool = False
    """A variable that the driver had."""


class Leads:
    def __init__(
        self, profile: Profile, planned: Planned, cast: Cast, failures: Sequence[Entry]
    ) -> None:
        self._profile, self._planned, self._cast = profile, planned, cast
        clues = {(each.task, each.position): each for each in profile.clues}
        self._calls = [
            (each, task, clues.get((task.id, _number(each, "position"))))
            for each in failures
            if (task := self._task_of(each))
        ]
        self._reads = self._reads_near([task for _, task, _ in self._calls])

    def lacking(self) -> list[str]:
        return sorted({name for *_, clues in self._calls if clues for name in clues.lacking})

    def ranked(self) -> list[Lead]:
        """The likeliest first: every call's best lead comes before any call's second."""
        ranked = [pair for call in self._calls for pair in enumerate(self._of_call(*call))]
        ranked.sort(key=lambda pair: (pair[1].is_earlier, pair[0]))
        leads: dict[Hashable, Lead] = {}
        for _, lead in ranked:
            read = lead.read
            leads.setdefault((self._cast.udf_of(read.task), read.kind, read.name, read.how), lead)
        return list(leads.values())

    def _of_call(self, failure: Entry, task: Task, clues: Clues | None) -> Iterator[Lead]:
        own, lacking = (clues.reads, clues.lacking) if clues else ([], [])
        time = clues.time if clues else float("inf")
        # Native code and child processes read variables unseen.
        words = re.findall(r"\w+", str(failure.get("message")))
        own = [*(("env", e, "needed") for e in lacking if e in words and len(e) > 2), *own]
        for kind, name, how in own:
            is_lacking = kind == "env" and name in lacking
            yield Lead(failure, Touch(task.id, time, kind, name, how), is_lacking=is_lacking)
        yield from (Lead(failure, read) for read in self._planned.reads_of(task, time))
        for kind in "file", "env":
            if kind == "env" or all(each[0] != "file" for each in own):
                for read in self._earlier(task, kind, time):
                    if all(each[:2] != (kind, read.name) for each in own):
                        copy = Touch(task.id, read.time, read.kind, read.name, read.how)
                        yield Lead(failure, copy, True, kind == "env" and read.name in lacking)

    def _task_of(self, failure: Entry) -> Task | None:
        """A dead worker could not say which it was."""
        if "task" in failure:
            return self._profile.tasks.get(_number(failure, "task"))
        return self._last_tasks.get((str(failure.get("udf")), _number(failure, "worker")))

    def _earlier(self, task: Task, kind: str, time: float) -> list[Touch]:
        """By this UDF in this process, or by its set-up. The latest first."""
        process = self._cast.process_of(task.id)
        owners = [task.udf] if process == self._cast.driver else [task.udf, None]
        found: dict[str, Touch] = {}
        for owner in owners:
            reads = self._reads.get((process, owner, kind), [])
            end = bisect_right(reads, time, key=attrgetter("time"))
            for read in reversed(reads[max(0, end - _MOST_EARLIER_READS) : end]):
                found.setdefault(read.name, read)
        return list(found.values())

    @cached_property
    def _last_tasks(self) -> dict[tuple[object, object], Task]:
        in_order = sorted(self._profile.tasks.values(), key=attrgetter("first_call"))
        return {(task.udf, task.worker): task for task in in_order}

    def _reads_near(self, tasks: list[Task]) -> dict[Hashable, list[Touch]]:
        """Those of the tasks' processes, by process, UDF and kind, in order of time."""
        profile, cast = self._profile, self._cast
        processes = {cast.process_of(task.id) for task in tasks}
        workers = {e.id for e in profile.workers.values() if (e.pid, e.host) in processes}
        near = {e.id for e in profile.tasks.values() if e.worker in workers} | {*profile.processes}
        reads: defaultdict[Hashable, list[Touch]] = defaultdict(list)
        for each in sorted((e for e in profile.touches if e.task in near), key=attrgetter("time")):
            if each.how not in WRITES:
                reads[cast.process_of(each.task), cast.udf_of(each.task), each.kind].append(each)
        return reads


def _number(failure: Entry, key: str) -> int:
    """The journal's entries have no schema."""
    return value if type(value := failure.get(key)) is int else 0
