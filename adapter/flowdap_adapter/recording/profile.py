"""A recording's profile: lines of JSON for the tasks, and for what it takes to make sense of it.

Times are seconds since the run began. docs/recording-format.md describes the file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, Literal, Self, TypedDict

import msgspec

from flowdap.replay.folder import Recording, RecordingError
from flowdap.wording import encodable

FILE = "profile.jsonl"
_FIRST_BRIEF_ID = 1 << 62
"""Past any that a worker gives: a failure may name a task that never reached the file."""

# Far past any run's, and small enough for sums and squares of them.
_Measure = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
_Seconds = _Measure
_Count = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]
_Edge = TypedDict("_Edge", {"from": str, "to": str})


class _Entry(msgspec.Struct, array_like=True, tag=str.lower, gc=False):
    pass


class Begin(_Entry):
    unix_time: float


class Graph(_Entry):
    """As `flowdap/graph` gives it. The last one counts."""

    nodes: list[dict[str, Any]]
    edges: list[_Edge]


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
    start: _Seconds
    first_call: _Seconds
    """Until then, the task was getting its input."""
    last_return: _Seconds
    """From then on, it was handing over its output."""
    end: _Seconds
    compute: _Seconds | None
    """Seconds in the user's code. None if this kind of UDF was not timed."""
    transfer: _Seconds | None
    """The rest of the task, less pauses. UDFs that run in the same task share it equally."""
    calls: _Count
    rows_in: _Count
    rows_out: _Count
    errors: _Count
    is_open: bool = False
    location: str = ""
    """In the engine's terms, such as `partition 3, attempt 0`."""
    counters: dict[str, _Measure] = {}
    """What the system counted meanwhile, under names for people to read."""


class Briefs(_Entry):
    """Tasks of one UDF on one worker, by column. Nothing refers to them, so they have no ids."""

    udf: str
    worker: int
    is_timed: bool
    offset: _Seconds
    """To be added to their times."""
    calls: Sequence[_Count]
    rows_in: Sequence[_Count]
    rows_out: Sequence[_Count]
    computes: Sequence[_Seconds]
    waits: Sequence[_Seconds]
    """For other tasks. The rest of a task is transfer."""
    starts: Sequence[_Seconds]
    last_returns: Sequence[_Seconds]
    ends: Sequence[_Seconds]
    locations: Sequence[str]

    def __post_init__(self) -> None:
        if len(set(map(len, self._columns()))) > 1:
            raise ValueError("its columns differ in length")

    def tasks(self, ids: Iterator[int]) -> Iterator[Task]:
        """The first call is put as if the calls had followed each other with no gap."""
        offset = self.offset
        for row in zip(*self._columns(), strict=True):
            calls, rows_in, rows_out, compute, wait, start, last_return, end, location = row
            first_call, transfer = last_return - compute, max(0, end - start - compute - wait)
            if not self.is_timed:
                first_call, last_return, compute, transfer = start, end, None, None
            yield Task(
                *(next(ids), self.udf, self.worker),
                *(offset + start, offset + first_call, offset + last_return, offset + end),
                *(compute, transfer, calls, rows_in, rows_out),
                errors=0,
                location=location,
            )

    def _columns(self) -> tuple[Sequence[Any], ...]:
        return msgspec.structs.astuple(self)[self.__struct_fields__.index("calls") :]


class Pause(_Entry):
    start: _Seconds
    end: _Seconds


class SlowRow(msgspec.Struct, array_like=True, gc=False):
    seconds: _Seconds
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
    """`read`, `missed` (it was not there), `wrote`, `removed`, or of a column `added` or `fed`."""


class Columns(_Entry):
    """What the engine's plan has a UDF do to columns, in tasks that begin before the next."""

    udf: str
    time: float
    uses: list[tuple[str, str, Sequence[str]]]
    """A name and how, as in a `Touch`, and of a read the UDFs that made it, if they are known."""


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


Entry = Begin | Graph | Worker | Task | Briefs | Pause | Slowest | Touch | Columns | Process | Clues


def encode(entries: list[Entry]) -> bytes:
    encode_lines = msgspec.json.Encoder().encode_lines
    try:
        return encode_lines(entries)
    except UnicodeEncodeError:  # a file's name need not be Unicode, and it may name a step
        return encode_lines(_spelt_out(msgspec.to_builtins(entries)))


def _spelt_out(value: Any) -> Any:
    match value:
        case str():
            return encodable(value)
        case list() | tuple():
            return [*map(_spelt_out, value)]
        case dict():
            return {key: _spelt_out(each) for key, each in value.items()}
    return value


def _decode(text: bytes) -> list[Entry]:
    """What follows the last newline is a write that a kill cut short."""
    return msgspec.json.Decoder(Entry).decode_lines(memoryview(text)[: text.rfind(b"\n") + 1])


@dataclass
class Profile:
    unix_time: float | None = None
    graph: Graph = field(default_factory=lambda: Graph([], []))
    workers: dict[int, Worker] = field(default_factory=dict)
    tasks: dict[int, Task] = field(default_factory=dict)
    pauses: list[Pause] = field(default_factory=list)
    slowest: dict[str, list[SlowRow]] = field(default_factory=dict)
    touches: list[Touch] = field(default_factory=list)
    columns: list[Columns] = field(default_factory=list)
    processes: dict[int, Process] = field(default_factory=dict)
    clues: list[Clues] = field(default_factory=list)

    @classmethod
    def of(cls, recording: Recording) -> Self:
        """Empty if the run kept its failures alone. Raises `RecordingError`."""
        folder = recording.folder
        try:
            entries = _decode((folder / FILE).read_bytes())
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise RecordingError(f"Cannot read {folder / FILE}: {error.strerror}.") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RecordingError(f"The recording in {folder} is damaged: {FILE}: {error}") from None
        return cls._of_entries(entries)

    @classmethod
    def _of_entries(cls, entries: list[Entry]) -> Self:
        of_kind: defaultdict[type, list[Any]] = defaultdict(list)
        for entry in entries:
            of_kind[type(entry)].append(entry)
        tasks = {each.id: each for each in of_kind[Task]}
        free_ids = count(_FIRST_BRIEF_ID)
        tasks |= {task.id: task for each in of_kind[Briefs] for task in each.tasks(free_ids)}
        return cls(
            unix_time=next((each.unix_time for each in of_kind[Begin]), None),
            graph=of_kind[Graph][-1] if of_kind[Graph] else Graph([], []),
            workers={each.id: each for each in of_kind[Worker]},
            tasks=tasks,
            pauses=of_kind[Pause],
            slowest={each.udf: each.rows for each in of_kind[Slowest]},
            touches=of_kind[Touch],
            columns=of_kind[Columns],
            processes={each.id: each for each in of_kind[Process]},
            clues=of_kind[Clues],
        )
