"""Spark may run one task's UDFs in several processes. Each has the others' compute as transfer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from flowdap_adapter.recording.profile import Task
from flowdap_adapter.report.runs import Run


def left_out(run: Run) -> Run:
    """So that a UDF is not blamed for the one that it waits for."""
    changed = {task.id: task for parts in _shared_tasks(run) for task in _without_waits(parts, run)}
    if not changed:
        return run

    def own(tasks: Sequence[Task]) -> list[Task]:
        return [changed.get(task.id, task) for task in tasks]

    udfs = {name: replace(udf, tasks=own(udf.tasks)) for name, udf in run.udfs.items()}
    return replace(run, udfs=udfs, tasks=own(run.tasks))


def _shared_tasks(run: Run) -> Iterator[list[Task]]:
    """A later session numbers its tasks anew, so the parts of one must overlap."""
    by_location: defaultdict[str, list[list[Task]]] = defaultdict(list)
    for task in run.tasks:
        if task.location.startswith("stage "):
            known = by_location[task.location]
            if known and any(task.start < each.end for each in known[-1]):
                known[-1].append(task)
            else:
                known.append([task])
    return (parts for known in by_location.values() for parts in known if len(parts) > 1)


def _without_waits(parts: list[Task], run: Run) -> Iterator[Task]:
    processes = [worker.pid if (worker := run.workers[e.worker]) else None for e in parts]
    sharers, compute = Counter(processes), defaultdict[int | None, float](float)
    for process, task in zip(processes, parts, strict=True):
        compute[process] += task.compute or 0
    for process, task in zip(processes, parts, strict=True):
        if task.transfer and (elsewhere := sum(compute.values()) - compute[process]):
            transfer = max(0, task.transfer - elsewhere / sharers[process])
            yield msgspec.structs.replace(task, transfer=transfer)
