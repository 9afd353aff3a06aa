"""Where the job's time goes: live sums for the console, and each task for the recording."""

from __future__ import annotations

import shlex
import time
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from operator import attrgetter, sub
from typing import TYPE_CHECKING, Any

from flowdap.wire import briefs, messages, stints
from flowdap_adapter.coordinator import tables
from flowdap_adapter.coordinator.accounts import NO_ROWS, Account, Spent
from flowdap_adapter.coordinator.stops import ThreadKey
from flowdap_adapter.recording import profile
from flowdap_adapter.recording.profile_writer import ProfileWriter
from flowdap_adapter.why.intake import Intake

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator

_IDS_FOR_EACH_AGENT = 1 << 32


class Profiler:
    def __init__(self, job: Coordinator, kinds: list[str] | None) -> None:
        """`kinds` are those of UDF that are timed. None is all."""
        self.slowest: defaultdict[str, list[profile.SlowRow]] = defaultdict(list)
        self._job, self._kinds = job, kinds
        self._began = time.time()
        self._by_udf: defaultdict[str, Spent] = defaultdict(Spent)
        self._accounts: defaultdict[int, Account] = defaultdict(Account)
        """For each agent that is still there."""
        self._serials: dict[int, int] = {}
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
                threads, stand_in = self._job.roster.threads_of(agent), partial(self._untold, agent)
                for task in self._accounts[agent].cut_short(box, threads, stand_in):
                    self.writer.add_task(task)
        for task in self._accounts.pop(agent, Account()).open.values():
            self._by_udf[task.udf].add(task)

    def of_worker(self, agent: int, worker: int | None) -> Spent:
        return self._accounts.get(agent, Account()).of_worker(worker or 0)

    def annotate(self, nodes: Iterable[dict[str, Any]]) -> None:
        parts: dict[str, list[Spent | profile.Task]] = defaultdict(list)
        for task in (task for each in self._accounts.values() for task in each.open.values()):
            parts[task.udf].append(task)
        for node in nodes:
            if node["udf"]:
                spent = Spent.of([self._by_udf.get(node["id"], Spent()), *parts[node["id"]]])
                node["computeSeconds"], node["transferSeconds"] = spent.compute, spent.transfer
                node["errors"] = spent.errors

    def close(self) -> None:
        self.note_paused(False)
        for agent in {*self._accounts, *self._job.deaths.boxes}:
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
        account, worker = self._accounts[agent], self._worker(agent, stint.thread)
        account.last_stints[stint.slot] = stint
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
            account.open[task.id] = task
        else:
            account.open.pop(task.id, None)
            account.count_ended(stint, (task.calls, task.rows_in, task.rows_out))
            self._by_udf[task.udf].add(task)
            account.by_worker[worker].add(task)
        if self.writer:
            self.writer.add_task(task)

    def _add_briefs(self, agent: int, news: messages.Stints) -> None:
        """There may be one for each row of the job, so they are left in columns."""
        account = self._accounts[agent]
        for slot, columns in briefs.unpack(news.briefs, dict(news.locations)).items():
            if (like := account.last_stints.get(slot)) is None:  # the agent is lost already
                continue
            worker, offset = self._worker(agent, like.thread), like.epoch - self._began
            tasks = profile.Briefs(like.udf, worker, like.is_timed, offset, *columns)
            account.count_ended(like, map(sum, (tasks.calls, tasks.rows_in, tasks.rows_out)))
            if like.is_timed:
                compute = sum(tasks.computes)
                working = sum(map(sub, tasks.ends, tasks.starts)) - sum(tasks.waits)
                spent = Spent(compute, max(0, working - compute))
                self._by_udf[like.udf].add(spent)
                account.by_worker[worker].add(spent)
            if self.writer:
                self.writer.add(tasks)

    def _untold(self, agent: int, thread: int, slot: int, udf: str) -> profile.Task:
        id, now = (agent + 1) * _IDS_FOR_EACH_AGENT - 1 - slot, self.since_start(time.time())
        seconds = 0.0 if self._is_timed(udf) else None
        times = now, now, now, now, seconds, seconds
        return profile.Task(id, udf, self._worker(agent, thread), *times, *NO_ROWS, 0, True)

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
        if worker not in (by_worker := self._accounts[agent].by_worker):
            by_worker[worker] = Spent()
            if self.writer:
                process = self._job.roster.processes[agent]
                self.writer.add(profile.Worker(worker, process.pid, process.host))
        return worker

    def _graph(self) -> profile.Graph:
        graph = self._job.describe_graph()
        return profile.Graph(graph["nodes"], graph["edges"])
