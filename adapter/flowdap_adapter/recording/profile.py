"""A recording's profile: one line of JSON for each task, and for what it takes to make sense of it.

Times are seconds since the run began. docs/recording-format.md describes the file.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import msgspec

from flowdap.replay.folder import Recording, RecordingError

FILE = "profile.jsonl"


class _Entry(msgspec.Struct, array_like=True, tag=str.lower, gc=False):
    pass


class Begin(_Entry):
    unix_time: float


class Graph(_Entry):
    """As `flowdap/graph` gives it. The last one counts."""

    nodes: list[dict[str, Any]]
    edges: list[dict[str, str]]


class Worker(_Entry):
    """A thread that has run UDFs."""

    id: int
    """Its number on the console. The driver's main thread is 0."""
    pid: int
    host: str | None
    """None for the driver's machine."""


class Task(_Entry):
    """What one UDF did in one of the engine's tasks: a partition, a block or a chunk.

    A task that is under way is written now and then. The last entry with an id counts.
    """

    id: int
    udf: str
    worker: int
    start: float
    first_call: float
    """Until then, the task was getting its input."""
    last_return: float
    """From then on, it was handing over its output."""
    end: float
    compute: float | None
    """Seconds in the user's code. None if this kind of UDF was not timed."""
    transfer: float | None
    """The rest of the task, less pauses. UDFs that run in the same task share it equally."""
    calls: int
    rows_in: int
    rows_out: int
    errors: int
    is_open: bool = False
    location: str = ""
    """In the engine's terms, such as `partition 3, attempt 0`."""
    counters: dict[str, float] = {}
    """What the system counted meanwhile, under names for people to read."""


class Pause(_Entry):
    start: float
    end: float


class SlowRow(msgspec.Struct, array_like=True, gc=False):
    seconds: float
    worker: int
    task: int
    preview: str
    condition: str | None
    """For a breakpoint on the UDF, to stop at this row."""


class Slowest(_Entry):
    """The slowest first. The last entry for a UDF counts."""

    udf: str
    rows: list[SlowRow]


Kind = Literal["env", "file", "column"]


class Touch(_Entry):
    """The first time that a task has read or written something. Values are never kept."""

    task: int
    """Or a `Process`, for what it did outside its UDFs."""
    time: float
    kind: Kind
    name: str
    """A folder's ends with a slash."""
    how: str
    """`read`, `missed` (it was not there), `wrote`, `added` (a column) or `removed`."""


class Process(_Entry):
    id: int
    pid: int
    host: str | None
    is_driver: bool


class Clues(_Entry):
    """What a failing call had read."""

    task: int
    time: float
    position: int
    reads: list[tuple[Kind, str, str]]
    """As in a `Touch`, the likeliest first. `needed` is missed, and named by the error."""
    lacking: list[str]
    """The variables that the driver had, and this process did not."""


Entry = Begin | Graph | Worker | Task | Pause | Slowest | Touch | Process | Clues


def encode(entries: list[Entry]) -> bytes:
    return msgspec.json.Encoder().encode_lines(entries)


@dataclass
class Profile:
    unix_time: float | None = None
    graph: Graph = field(default_factory=lambda: Graph([], []))
    workers: dict[int, Worker] = field(default_factory=dict)
    tasks: dict[int, Task] = field(default_factory=dict)
    pauses: list[Pause] = field(default_factory=list)
    slowest: dict[str, list[SlowRow]] = field(default_factory=dict)
    touches: list[Touch] = field(default_factory=list)
    processes: dict[int, Process] = field(default_factory=dict)
    clues: list[Clues] = field(default_factory=list)

    @classmethod
    def of(cls, recording: Recording) -> Self:
        """Empty if the run kept its failures alone. Raises `RecordingError`."""
        profile, folder = cls(), recording.folder
        try:
            # What follows the last newline is a write that a kill cut short.
            lines = (folder / FILE).read_bytes().rpartition(b"\n")[0]
            entries = msgspec.json.Decoder(Entry).decode_lines(lines)
        except FileNotFoundError:
            return profile
        except OSError as error:
            raise RecordingError(f"Cannot read {folder / FILE}: {error.strerror}.") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RecordingError(f"The recording in {folder} is damaged: {FILE}: {error}") from None
        for entry in entries:
            profile.add(entry)
        return profile

    def add(self, entry: Entry) -> None:
        match entry:
            case Task():
                self.tasks[entry.id] = entry
            case Touch():
                self.touches.append(entry)
            case Worker():
                self.workers[entry.id] = entry
            case Slowest():
                self.slowest[entry.udf] = entry.rows
            case Process():
                self.processes[entry.id] = entry
            case Clues():
                self.clues.append(entry)
            case Pause():
                self.pauses.append(entry)
            case Graph():
                self.graph = entry
            case Begin():
                self.unix_time = entry.unix_time
