"""Tasks and workers that hold a run up: with more rows (skew), or with slower ones (stragglers)."""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import median

import msgspec

from flowdap.wording import counted
from flowdap_adapter.recording.profile import Task
from flowdap_adapter.report.figures import Figures, seconds_of
from flowdap_adapter.report.findings.finding import (
    MOST_OF_A_KIND,
    Finding,
    matters,
    sentence,
    task_name,
    times,
)
from flowdap_adapter.report.runs import Run, Udf
from flowdap_adapter.wording import duration

_SKEW_RATIO = 2
_STRAGGLER_RATIO = 3
_ENOUGH_TASKS = 3
_STAGE = re.compile(r"^stage \d+")

_Found = tuple[float, Finding] | None
"""With the seconds that it cost."""


class _Share(msgspec.Struct, gc=False):
    """A task's part of a UDF's work, or a worker's."""

    task: Task
    """The first, for a worker."""
    rows: int
    work: float
    """Seconds in the user's code, where that is known."""
    seconds: float

    @property
    def pace(self) -> float:
        return self.work / max(self.rows, 1)


def skew(run: Run) -> list[Finding]:
    return _worst(run, _skew)


def stragglers(run: Run) -> list[Finding]:
    return _worst(run, lambda udf, run: _slow_worker(udf, run) or _slow_task(udf, run))


def evenness(run: Run) -> Iterator[Finding]:
    """For a run in which nothing was found."""
    if any(len(udf.tasks) > 1 for udf in run.udfs.values()):
        detail = "No task, worker or row held the run up by much."
        yield Finding("even", "good", None, "No skew or stragglers", detail)


def _worst(run: Run, find: Callable[[Udf, Run], _Found]) -> list[Finding]:
    found = filter(None, (find(udf, run) for udf in run.udfs.values()))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])[:MOST_OF_A_KIND]]


def _skew(udf: Udf, run: Run) -> _Found:
    # Elsewhere a free worker takes the next task, so unequal workers say nothing of the data.
    is_keyed = udf.kind == "reduce_by"
    shares = _by_worker(udf) if is_keyed else _by_task(Figures(_peers_of_largest(udf)))
    if len(shares) < 2:
        return None
    *others, top = sorted(shares, key=lambda share: share.rows)
    rows, seconds = median(each.rows for each in others), median(each.seconds for each in others)
    work = median(each.work for each in others)
    taken, usual = max((top.seconds, seconds), (top.work, work), key=lambda p: p[0] - p[1])
    if top.rows < _SKEW_RATIO * max(rows, 1) or not matters(taken - usual, run):
        return None
    unit = "worker" if is_keyed else "task"
    name = run.worker_name(top.task.worker) if is_keyed else task_name(top.task, run)
    share = top.rows / sum(each.rows for each in shares)
    title = f"{udf.name} is skewed: one {unit} of {len(shares):,} got {share:.0%} of its rows"
    if share < 0.1:
        title = f"{udf.name} is skewed: one {unit} got {times(top.rows / max(rows, 1))} the rows"
    detail = (
        f"{sentence(name)} had {counted(top.rows, 'row')} and took {duration(taken)}, where a "
        f"typical {unit} had {rows:,.0f} and took {duration(usual)}. More workers will not help: "
        "split the commonest keys, or repartition."
    )
    return taken - usual, Finding("skew", "warning", udf.name, title, detail)


def _slow_task(udf: Udf, run: Run) -> _Found:
    shares = _by_task(udf)
    if not _are_peers(udf.tasks):
        return None
    top = _furthest_behind(shares)
    others = [each for each in shares if each is not top]
    pace, work = median(each.pace for each in others), median(each.work for each in others)
    # A small task is slow by the row if each call has a fixed cost, yet it holds nobody up.
    lost = top.work - max(pace * top.rows, work)
    if top.pace < _STRAGGLER_RATIO * pace or not matters(lost, run):
        return None
    detail = (
        f"{sentence(task_name(top.task, run))} took {duration(top.work)} for "
        f"{counted(top.rows, 'row')}: {duration(top.pace)} a row, where a typical task took "
        f"{duration(pace)}."
    )
    in_rows = sum(row.seconds for row in udf.slowest if row.task == top.task.id)
    if in_rows > top.work / 2 and top.task.calls > len(udf.slowest):
        detail += f" Its slowest rows account for {duration(in_rows)}."
    if top.task is udf.by_worker[top.task.worker].tasks[0]:
        detail += " It was that worker's first task, so the UDF may have been loading something."
    title = f"{udf.name} has a straggler, which lost {duration(lost)}"
    return lost, Finding("straggler", "warning", udf.name, title, detail)


def _slow_worker(udf: Udf, run: Run) -> _Found:
    shares = _by_worker(udf)
    if len(shares) < 2:
        return None
    top = _furthest_behind(shares)
    tasks = udf.by_worker[top.task.worker].tasks
    if len(tasks) < _ENOUGH_TASKS:
        return None
    own = median(each.pace for each in _by_task(Figures(tasks)))
    others = Figures([task for task in udf.tasks if task.worker != top.task.worker])
    pace = median(each.pace for each in _by_task(others))
    lost = top.work - pace * top.rows
    if own < _STRAGGLER_RATIO * pace or not matters(lost, run):
        return None
    name = run.worker_name(top.task.worker)
    detail = (
        f"Over {counted(len(tasks), 'task')}, it typically took {duration(own)} a row, where the "
        f"other workers took {duration(pace)}. That cost it {duration(lost)}."
    )
    title = f"{sentence(name)} is a straggler in {udf.name}"
    return lost, Finding("straggler", "warning", udf.name, title, detail)


def _peers_of_largest(udf: Udf) -> list[Task]:
    """A task with no location is as large as its engine chose, whatever the data."""

    def stage_of(task: Task) -> list[str]:
        return _STAGE.findall(task.location)

    partitions = [task for task in udf.tasks if task.location]
    if not partitions:
        return []
    stage = stage_of(max(partitions, key=lambda task: task.rows_in))
    peers = [task for task in partitions if stage_of(task) == stage]
    return peers if stage or _are_peers(peers) else []


def _furthest_behind(shares: Sequence[_Share]) -> _Share:
    pace = sorted(share.pace for share in shares)[(len(shares) - 1) // 2]
    return max(shares, key=lambda share: share.work - pace * share.rows)


def _are_peers(tasks: Sequence[Task]) -> bool:
    """Two tasks in turn may be two queries, such as a look at ten rows and then the whole job."""
    return len(tasks) >= _ENOUGH_TASKS or (len(tasks) == 2 and tasks[1].start < tasks[0].end)


def _by_task(figures: Figures) -> list[_Share]:
    return [
        _Share(task, task.rows_in, seconds if task.compute is None else task.compute, seconds)
        for task, seconds in zip(figures.tasks, map(seconds_of, figures.tasks), strict=True)
    ]


def _by_worker(udf: Udf) -> list[_Share]:
    return [
        _Share(own.tasks[0], own.rows_in, own.compute if own.is_timed else own.seconds, own.seconds)
        for own in udf.by_worker.values()
    ]
