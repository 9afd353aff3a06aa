"""Who is behind each task of a profile: its UDF, its worker and its process."""

from collections import defaultdict
from collections.abc import Hashable

from flowdap_adapter.recording.profile import Process, Profile, Worker

_DRIVER = "driver"


class Cast:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.stand_ins: dict[int, int] = {}
        """The search begins at made-up tasks. Each stands for a real one."""
        drivers = ((e.pid, e.host) for e in profile.processes.values() if e.is_driver)
        self.driver: Hashable = next(drivers, _DRIVER)
        self.has_many_machines = any(worker.host for worker in profile.workers.values())
        self._inputs: defaultdict[str, list[str]] = defaultdict(list)
        for edge in profile.graph.edges:
            self._inputs[edge["to"]].append(edge["from"])
        self._upstream: dict[str, set[str]] = {}

    def udf_of(self, task: int) -> str | None:
        """None for what a process did outside its UDFs."""
        known = self._profile.tasks.get(self.stand_ins.get(task, task))
        return known.udf if known else None

    def worker_of(self, task: int) -> int | None:
        known = self._profile.tasks.get(self.stand_ins.get(task, task))
        return (known and known.worker) or None

    def process_of(self, task: int) -> Hashable:
        home = self._home_of(task)
        return (home.pid, home.host) if home else task

    def machine_of(self, task: int) -> str | None:
        home = self._home_of(task)
        return home.host if home else None

    def _home_of(self, task: int) -> Worker | Process | None:
        task = self.stand_ins.get(task, task)
        known = self._profile.tasks.get(task)
        return (
            self._profile.workers.get(known.worker) if known else self._profile.processes.get(task)
        )

    def name_of(self, task: int) -> str:
        is_driver = self.process_of(task) == self.driver
        return self.udf_of(task) or ("the driver" if is_driver else "a worker's set-up")

    def is_upstream(self, writer: str | None, reader: str | None) -> bool:
        """Where the engine has no plan, as in a pool, any other UDF may be."""
        if reader not in self._inputs or reader is None:
            return writer != reader
        if reader not in self._upstream:
            found = self._upstream[reader] = set()
            pending = [reader]
            while pending:
                news = set(self._inputs.get(pending.pop(), ())) - found
                found |= news
                pending += news
        return writer in self._upstream[reader]
