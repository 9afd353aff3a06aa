"""Where the job's time goes: live sums for the console, and each task for the recording."""

from __future__ import annotations

import shlex
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import add, attrgetter, sub
from typing import TYPE_CHECKING, Any

import msgspec

from flowdap.wire import briefs, messages, stints
from flowdap_adapter.coordinator import flights, tables
from flowdap_adapter.coordinator.blackbox import BlackBox
from flowdap_adapter.coordinator.stops import ThreadKey
from flowdap_adapter.recording import profile
from flowdap_adapter.recording.profile_writer import ProfileWriter
from flowdap_adapter.why.intake import Intake

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

_IDS_FOR_EACH_AGENT = 1 << 32

_Seat = tuple[int, int]
"""Thread and slot."""
_Rows = tuple[int, ...]
"""Calls, rows in and rows out."""
_NO_ROWS = 0, 0, 0


@dataclass
class Spent:
    compute: float | None = None
    transfer: float | None = None
    errors: int = 0

    def add(self, other: Spent | profile.Task) -> None:
        self.errors += other.errors
        if other.compute is not None:
            self.compute = (self.compute or 0) + other.compute
            self.transfer = (self.transfer or 0) + (other.transfer or 0)


class Profiler:
    def __init__(self, job: Coordinator, kinds: list[str] | None) -> None:
        """`kinds` are those of UDF that are timed. None is all."""
        self.slowest: defaultdict[str, list[profile.SlowRow]] = defaultdict(list)
        self._job, self._kinds = job, kinds
        self._began = time.time()
        self._open: defaultdict[int, dict[int, profile.Task]] = defaultdict(dict)
        self._by_udf: defaultdict[str, Spent] = defaultdict(Spent)
        self._by_worker: defaultdict[int, dict[int, Spent]] = defaultdict(dict)
        """For each agent that is still there."""
        self._serials: dict[int, int] = {}
        self._last_stints: defaultdict[int, dict[int, stints.Stint]] = defaultdict(dict)
        """By agent and slot."""
        self._rows_ended: defaultdict[int, dict[_Seat, _Rows]] = defaultdict(dict)
        """By agent: the rows of the tasks that have ended."""
        self._paused_at: float | None = None
        self._intake = Intake(self.since_start)
        policy = job.casebook.policy
        self.writer: ProfileWriter | None = None
        if policy.record:
            limit = int(policy.max_record_megabytes * 2**20)
            self.writer = ProfileWriter(policy.record, self._began, limit, self._graph, job.say)

    def settings_for(self, agent: int) -> messages.SetTiming:
        return messages.SetTiming(self._kinds, agent * _IDS_FOR_EACH_AGENT, bool(self.writer))

    def since_start(self, unix_time: float) -> float:
        return round(unix_time - self._began, 6)

    def add_stints(self, agent: int, news: messages.Stints) -> None:
        if news.serial > self._serials.get(agent, 0):
            self._serials[agent] = news.serial
            for stint in stints.unpack(news.packed):
                self._add(agent, stint)
            self._add_briefs(agent, news)

    def add_slow_row(self, agent: int, row: messages.SlowRow) -> None:
        worker = self._worker(agent, row.thread)
        self._rank(
            row.udf, profile.SlowRow(row.seconds, worker, row.stint, row.preview, row.condition)
        )

    def add_footprint(self, agent: int, message: messages.Footprint) -> None:
        if self.writer:
            process, id = self._job.roster.processes[agent], agent * _IDS_FOR_EACH_AGENT
            sender = profile.Process(id, process.pid, process.host, process.is_driver)
            for entry in self._intake.entries(sender, message):
                self.writer.add(entry)

    def note_paused(self, is_paused: bool) -> None:
        if is_paused != (self._paused_at is not None):
            now = self.since_start(time.time())
            if self.writer and self._paused_at is not None:
                self.writer.add(profile.Pause(self._paused_at, now))
            self._paused_at = now if is_paused else None

    def lose(self, agent: int) -> None:
        if box := self._job.deaths.boxes.get(agent):
            self.add_stints(agent, box.unsent_stints())
            if self.writer:
                for task in self._with_unreported_rows(agent, box):
                    self.writer.add_task(task)
        self._rows_ended.pop(agent, None)
        self._by_worker.pop(agent, None)
        self._last_stints.pop(agent, None)
        for task in self._open.pop(agent, {}).values():
            self._by_udf[task.udf].add(task)

    def of_worker(self, agent: int, worker: int | None) -> Spent:
        open_tasks = (e for e in self._open.get(agent, {}).values() if e.worker == (worker or 0))
        return _sum([self._by_worker.get(agent, {}).get(worker or 0, Spent()), *open_tasks])

    def annotate(self, nodes: Iterable[dict[str, Any]]) -> None:
        parts: dict[str, list[Spent | profile.Task]] = defaultdict(list)
        for task in (task for tasks in self._open.values() for task in tasks.values()):
            parts[task.udf].append(task)
        for node in nodes:
            if node["udf"]:
                spent = _sum([self._by_udf.get(node["id"], Spent()), *parts[node["id"]]])
                node["computeSeconds"], node["transferSeconds"] = spent.compute, spent.transfer
                node["errors"] = spent.errors

    def close(self) -> None:
        self.note_paused(False)
        for agent in {*self._open, *self._job.deaths.boxes}:
            self.lose(agent)
        found = {udf.kind.lower(): udf.kind for udf in self._job.dataflow.udfs.values()}
        if missing := [kind for kind in self._kinds or () if kind not in found]:
            self._job.say(
                f"Timing was asked for {', '.join(missing)}, but the job had no such UDF. "
                f"Its kinds were: {', '.join(found.values()) or 'none'}."
            )
        if self.writer:
            self.writer.close()
        if self._by_udf and (folder := self._job.casebook.policy.record):
            self._job.say(f"To see where the time went: flowdap report {shlex.quote(folder)}")
            if self._intake.has_clues:
                self._job.say(f"To see why it failed: flowdap why {shlex.quote(folder)}")
        elif self._by_udf:
            self._job.say(tables.operators(self._job.describe_graph()))

    def _add(self, agent: int, stint: stints.Stint) -> None:
        worker = self._worker(agent, stint.thread)
        self._last_stints[agent][stint.slot] = stint
        counters = zip(stints.COUNTERS, stint.counters, strict=True) if stint.has_counters else ()
        task = profile.Task(
            *(stint.id, stint.udf, worker),
            start=self.since_start(stint.epoch + stint.start),
            first_call=self.since_start(stint.epoch + stint.first_call),
            last_return=self.since_start(stint.epoch + stint.last_return),
            end=self.since_start(stint.epoch + stint.end),
            compute=round(stint.compute, 7) if stint.is_timed else None,
            transfer=round(stint.transfer, 7) if stint.is_timed else None,
            calls=stint.calls,
            rows_in=stint.rows_in,
            rows_out=stint.rows_out,
            errors=stint.errors,
            is_open=stint.is_open,
            location=stint.location,
            counters={name: round(value, 4) for name, value in counters},
        )
        if task.is_open:
            self._open[agent][task.id] = task
        else:
            self._open[agent].pop(task.id, None)
            self._count_ended(agent, stint, (task.calls, task.rows_in, task.rows_out))
            self._by_udf[task.udf].add(task)
            self._by_worker[agent][worker].add(task)
        if self.writer:
            self.writer.add_task(task)

    def _add_briefs(self, agent: int, news: messages.Stints) -> None:
        """There may be one for each row of the job, so they are left in columns."""
        for slot, columns in briefs.unpack(news.briefs, dict(news.locations)).items():
            if (like := self._last_stints[agent].get(slot)) is None:  # the agent is lost already
                continue
            worker, offset = self._worker(agent, like.thread), like.epoch - self._began
            tasks = profile.Briefs(like.udf, worker, like.is_timed, offset, *columns)
            self._count_ended(agent, like, map(sum, (tasks.calls, tasks.rows_in, tasks.rows_out)))
            if like.is_timed:
                compute = sum(tasks.computes)
                working = sum(map(sub, tasks.ends, tasks.starts)) - sum(tasks.waits)
                spent = Spent(compute, max(0, working - compute))
                self._by_udf[like.udf].add(spent)
                self._by_worker[agent][worker].add(spent)
            if self.writer:
                self.writer.add(tasks)

    def _count_ended(self, agent: int, stint: stints.Stint, rows: Iterable[int]) -> None:
        by_seat, seat = self._rows_ended[agent], (stint.thread, stint.slot)
        by_seat[seat] = tuple(map(add, by_seat.get(seat, _NO_ROWS), rows))

    def _with_unreported_rows(self, agent: int, box: BlackBox) -> Iterator[profile.Task]:
        """The tasks that were cut short. How long their last rows took is not known."""
        threads = self._job.roster.threads_of(agent)
        counts = flights.read_counts(box, threads)
        for thread in threads:
            for tally in thread.state.tallies:
                if tally.breach is None and (slot := tally.slot) in counts:
                    ended = self._rows_ended[agent].get((thread.key.thread, slot), _NO_ROWS)
                    calls, rows_in, rows_out = map(sub, tally.rows_of(counts[slot][1:-1]), ended)
                    task = self._cut_short(agent, thread.key.thread, slot, tally.udf)
                    if calls > task.calls:
                        rows = {"calls": calls, "rows_in": rows_in, "rows_out": rows_out}
                        yield msgspec.structs.replace(task, **rows)

    def _cut_short(self, agent: int, thread: int, slot: int, udf: str) -> profile.Task:
        """A seat's task as last reported, or one to stand for a task that never was."""
        last = self._last_stints[agent].get(slot)
        if last and last.is_open and last.thread == thread:
            return self._open[agent][last.id]
        id, now = (agent + 1) * _IDS_FOR_EACH_AGENT - 1 - slot, self.since_start(time.time())
        seconds = 0.0 if self._is_timed(udf) else None
        times = now, now, now, now, seconds, seconds
        return profile.Task(id, udf, self._worker(agent, thread), *times, *_NO_ROWS, 0, True)

    def _is_timed(self, udf: str) -> bool:
        declared = self._job.dataflow.udfs.get(udf)
        return self._kinds is None or bool(declared and declared.kind.lower() in self._kinds)

    def _rank(self, udf: str, row: profile.SlowRow) -> None:
        rows = sorted([*self.slowest[udf], row], key=attrgetter("seconds"), reverse=True)
        self.slowest[udf] = rows[: messages.SLOWEST_KEPT]
        if self.writer and row in self.slowest[udf]:
            self.writer.replace(udf, profile.Slowest(udf, self.slowest[udf]))

    def _worker(self, agent: int, thread: int) -> int:
        known = self._job.roster.get(ThreadKey(agent, thread))
        worker = (known and known.worker) or 0
        if worker not in self._by_worker[agent]:
            self._by_worker[agent][worker] = Spent()
            if self.writer:
                process = self._job.roster.processes[agent]
                self.writer.add(profile.Worker(worker, process.pid, process.host))
        return worker

    def _graph(self) -> profile.Graph:
        graph = self._job.describe_graph()
        return profile.Graph(graph["nodes"], graph["edges"])


def _sum(parts: Iterable[Spent | profile.Task]) -> Spent:
    total = Spent()
    for each in parts:
        total.add(each)
    return total
