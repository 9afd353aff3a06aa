"""A recording, arranged by UDF and put on the report's clock."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from flowdap.replay.folder import Entry, Recording, RecordingError
from flowdap_adapter.recording.profile import Profile, SlowRow, Task, Worker
from flowdap_adapter.report.clock import Clock
from flowdap_adapter.report.figures import Figures

Json = dict[str, Any]


class Node(msgspec.Struct, rename="camel"):
    """The keys of a graph's node that the report relies on."""

    id: str
    name: str
    udf: bool
    kind: str | None = None
    rows_in: int | None = None
    rows_out: int | None = None


class Edge(msgspec.Struct, frozen=True, rename={"source": "from", "target": "to"}):
    source: str
    target: str


@dataclass(frozen=True)
class Udf(Figures):
    name: str
    kind: str | None
    failures: list[Entry]
    slowest: list[SlowRow]


@dataclass(frozen=True)
class Run:
    label: str
    recording: Recording
    profile: Profile
    nodes: list[Node]
    edges: list[Edge]
    udfs: dict[str, Udf]
    """In the graph's order."""
    tasks: list[Task]
    """By their start. Time begins with the first of them, and leaves out pauses."""
    pauses: list[tuple[float, float]]

    @classmethod
    def of(cls, label: str, recording: Recording, profile: Profile) -> Self:
        """Raises `RecordingError`."""
        recorded = sorted(profile.tasks.values(), key=lambda task: task.start)
        clock = Clock(recorded[0].start if recorded else 0.0, profile.pauses)
        tasks = [_on_clock(task, clock) for task in recorded]
        tasks_of, failures_of = defaultdict(list), defaultdict(list)
        for task in tasks:
            tasks_of[task.udf].append(task)
        for failure in recording.failures:
            failures_of[str(failure.get("udf") or "a UDF")].append(failure)

        nodes, edges = _graph_of(recording, profile)
        # A kill may have come before the graph was written, and some runs keep only failures.
        for name in [*tasks_of, *failures_of]:
            nodes.setdefault(name, Node(name, name, udf=True)).udf = True
        udfs = {
            name: Udf(
                tasks_of[name], name, node.kind, failures_of[name], profile.slowest.get(name, [])
            )
            for name, node in nodes.items()
            if node.udf
        }
        edges = [edge for edge in edges if edge.source in nodes and edge.target in nodes]
        return cls(label, recording, profile, [*nodes.values()], edges, udfs, tasks, clock.pauses)

    @cached_property
    def seconds(self) -> float:
        return max((task.end for task in self.tasks), default=0.0)

    @cached_property
    def udf_seconds(self) -> float:
        """Over all workers."""
        return sum(udf.seconds for udf in self.udfs.values())

    @cached_property
    def workers(self) -> dict[int, Worker | None]:
        numbers = sorted({task.worker for task in self.tasks})
        return {number: self.profile.workers.get(number) for number in numbers}

    @property
    def program(self) -> str | None:
        """As one would type it in the job's folder."""
        match self.recording.job:
            case {"program": str(program), "cwd": str(cwd)}:
                return program.removeprefix(os.path.join(cwd, ""))
        return None

    def worker_name(self, number: int) -> str:
        worker = self.workers.get(number)
        name = f"worker {number}" if number else "the driver"
        return f"{name} on {worker.host}" if worker and worker.host else name


def labels_of(folders: Sequence[Path]) -> list[str]:
    """The shortest endings of the paths that tell them apart."""
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]
    for length in range(1, max(map(len, paths)) + 1):
        labels = [os.path.join(*parts[-length:]) for parts in paths]
        if len(set(labels)) == len(labels):
            return labels
    return [f"{parts[-1]} ({number})" for number, parts in enumerate(paths, 1)]


def _graph_of(recording: Recording, profile: Profile) -> tuple[dict[str, Node], list[Edge]]:
    try:
        nodes = msgspec.convert(profile.graph.nodes, list[Node])
        edges = msgspec.convert(profile.graph.edges, list[Edge])
    except msgspec.ValidationError as error:
        raise RecordingError(
            f"The recording in {recording.folder} is damaged: its graph: {error}"
        ) from None
    return {node.id: node for node in nodes}, edges


def _on_clock(task: Task, clock: Clock) -> Task:
    # A task that is under way, or that made no call, has not reached all of these times.
    start = clock(task.start)
    end = max(clock(task.end), start)
    first_call = min(max(clock(task.first_call), start), end)
    last_return = min(max(clock(task.last_return), first_call), end)
    return msgspec.structs.replace(
        task, start=start, first_call=first_call, last_return=last_return, end=end
    )
