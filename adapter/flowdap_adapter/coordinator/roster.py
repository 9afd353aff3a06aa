"""The processes and threads of a job, and how many rows each has done."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import add

from flowdap.wire.messages import Tally, ThreadState
from flowdap_adapter.coordinator.stops import ThreadKey

_thread_ids = itertools.count(1)  # not reused when a job is restarted


@dataclass(frozen=True)
class Process:
    pid: int
    is_driver: bool
    host: str | None = None
    """None for the driver's machine."""


@dataclass
class Thread:
    key: ThreadKey
    process: Process
    state: ThreadState
    id: int = field(default_factory=lambda: next(_thread_ids))
    worker: int | None = None
    last_progress: int = 0

    @property
    def is_driver(self) -> bool:
        return self.process.is_driver and self.state.is_main

    @property
    def name(self) -> str:
        if self.is_driver:
            return "driver"
        if self.worker is not None:
            return f"{self.state.udf} (worker {self.worker})"
        place = "driver" if self.process.is_driver else f"process {self.process.pid}"
        return f"{self.state.name} ({place})"


def rows_by_udf(tallies: Iterable[Tally]) -> dict[str, int]:
    rows: Counter[str] = Counter()
    for each in tallies:
        if each.breach is None:
            rows[each.udf] += each.rows_in
    return rows


class Roster:
    def __init__(self) -> None:
        self.processes: dict[int, Process] = {}
        self.driver: int | None = None
        self._by_id: dict[int, Thread] = {}
        self._by_agent: dict[int, dict[int, Thread]] = {}
        self._of_ended: dict[Tally, Tally] = {}
        self._workers = itertools.count(1)
        self._clock = itertools.count(1)

    def __iter__(self) -> Iterator[Thread]:
        return iter(self._by_id.values())

    def __getitem__(self, key: ThreadKey) -> Thread:
        return self._by_agent[key.agent][key.thread]

    def by_id(self, identifier: int) -> Thread | None:
        return self._by_id.get(identifier)

    def get(self, key: ThreadKey) -> Thread | None:
        return self._by_agent.get(key.agent, {}).get(key.thread)

    def threads_of(self, agent: int) -> list[Thread]:
        return list(self._by_agent.get(agent, {}).values())

    def settle_rows(self, agent: int, by_slot: Mapping[int | None, Sequence[int]]) -> None:
        """Takes a process's final counts, which its last report may lag behind."""
        for thread in self.threads_of(agent):
            tallies = thread.state.tallies
            settled = [each.replace(counts=by_slot.get(each.slot, each.counts)) for each in tallies]
            thread.state = thread.state.replace(tallies=settled)

    def name_of(self, agent: int, thread: int | None) -> str:
        """The thread's name or, with none given, that of a worker in the process."""
        here = (each for each in self.threads_of(agent) if each.worker is not None)
        named = self.get(ThreadKey(agent, thread or 0)) or next(here, None)
        process = self.processes.get(agent)
        return named.name if named else f"process {process.pid}" if process else "a worker"

    def join(self, agent: int, pid: int, host: str | None = None) -> Process:
        """Whichever process first runs the user's code is the driver, until it ends."""
        if host is None and self.driver is None:
            self.driver = agent
        self._by_agent[agent] = {}
        process = self.processes[agent] = Process(pid, agent == self.driver, host)
        return process

    def leave(self, agent: int) -> list[Thread]:
        threads = [self.remove(thread.key) for thread in self.threads_of(agent)]
        del self.processes[agent], self._by_agent[agent]
        if agent == self.driver:
            self.driver = None
        return threads

    def update(self, agent: int, state: ThreadState) -> tuple[Thread, bool]:
        """Also says whether the thread is new."""
        key = ThreadKey(agent, state.thread)
        if is_new := self.get(key) is None:
            new = Thread(key, self.processes[agent], state)
            self._by_agent[agent][key.thread] = self._by_id[new.id] = new
        thread = self[key]
        if is_new or rows_by_udf(state.tallies) != rows_by_udf(thread.state.tallies):
            thread.last_progress = next(self._clock)
        thread.state = state
        if state.udf is not None and thread.worker is None and not thread.is_driver:
            thread.worker = next(self._workers)
        return thread, is_new

    def remove(self, key: ThreadKey) -> Thread:
        thread = self._by_agent[key.agent].pop(key.thread)
        del self._by_id[thread.id]
        for each in thread.state.tallies:
            blank = each.replace(slot=None, counts=(0,) * len(each.counts), seconds=0)
            before = self._of_ended.get(blank, blank)
            counts = list(map(add, before.counts, each.counts))
            self._of_ended[blank] = blank.replace(
                counts=counts, seconds=before.seconds + each.seconds
            )
        return thread

    def tallies(self) -> Iterator[Tally]:
        """Those of threads that have ended too."""
        yield from self._of_ended.values()
        yield from (each for thread in self for each in thread.state.tallies)

    def pick_for_pause(self, asked_for: int | None) -> ThreadKey | None:
        """The worker that was asked for, else the one stuck longest in a row, else the driver."""

        def interest(thread: Thread) -> tuple[int, ...]:
            is_worker, is_asked = thread.worker is not None, thread.id == asked_for
            in_row = thread.state.in_row
            return is_asked and is_worker, in_row, is_worker, is_asked, -thread.last_progress

        candidates = [thread for thread in self if thread.state.in_user_code]
        return max(candidates, key=interest).key if candidates else None
