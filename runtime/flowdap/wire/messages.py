"""Everything that is said on the control channel. Messages hold plain data."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Literal

from flowdap.records import Record

HANG_VARIABLE = "FLOWDAP_HANG_SECONDS"
ANY_UDF = "<any UDF>"
"""In place of a function's name."""

# From the coordinator to an agent


class Welcome(Record):
    """The whole desired state follows, and ends with `Orders`, before the first row."""

    is_driver: bool
    just_my_code: bool
    stop_on_entry: bool


class Watch(Record):
    """A local of the function `owner` in `path` or, with no path, an attribute of that UDF."""

    name: str
    owner: str
    path: str | None = None


class Breakpoint(Record):
    id: int
    """A breakpoint that the user changes in any way gets a new one."""
    path: str | None = None
    line: int = 0
    function: str | None = None
    condition: str | None = None
    log_message: str | None = None
    older_lines: Sequence[tuple[str, int | None]] = ()
    """Its line in each other version of the file that the job runs."""
    watch: Watch | None = None
    terms: Sequence[int] = ()
    """The ids of those in its condition and its log message."""
    term_names: Sequence[str] = ()
    """Of `at` and `ever`, those that the user's code has not taken."""
    guard: str | None = None
    """With terms: the part of the condition that has none, and is tried first."""


Transfer = Literal["auto", "embed", "store"]


class Term(Record):
    """What to capture in an upstream UDF. With a key it is stored in the coordinator."""

    id: int
    kind: Literal["at", "ever", "follow"]
    udf: str
    expression: str
    """For `follow`, the text of the followed row's key."""
    spelling: Sequence[Any]
    key: str | None = None
    path: str | None = None
    line: int = 0
    older_lines: Sequence[tuple[str, int | None]] = ()
    is_batched: bool = False
    transfer: Transfer = "auto"


class Fact(Record):
    test: str
    """It is true of every `row` that is yet to come."""
    reason: str


class Given(Record):
    udf: str
    facts: list[Fact]
    unique: str | None
    """The field that no two of its rows share."""


class SetBreakpoints(Record):
    breakpoints: list[Breakpoint]
    terms: Sequence[Term] = ()
    awaits_graph: bool = False
    """Some breakpoint depends on what the driver declares, so the driver is to ask `Settle`."""
    givens: Sequence[Given] = ()


class Filter(Record):
    name: str
    condition: str | None = None


class SetFilters(Record):
    filters: list[Filter]
    reports_failures: bool = False
    """Each exception that leaves a UDF is reported with `Failed` before anything else."""
    counts_breaches: bool = False
    """Broken contracts are counted, though their filter is off."""


class SetTiming(Record):
    """Tasks are to be reported. It comes once, before the first row."""

    kinds: list[str] | None
    """Of the UDFs to time, in lower case. None is all."""
    first_id: int
    is_recording: bool


class ApplyEdits(Record):
    """The newest revision of each edited file. `generation` counts the job's edits.

    An agent that has prepared this generation is sent no revisions a second time.
    """

    generation: int
    revisions: list[dict[str, Any]]


class Reply(Record):
    id: int
    value: Any = None


class Mode(StrEnum):
    RUN = "run"
    QUIET = "quiet"
    """Run, and pass over breakpoints."""
    FINISH_ROWS = "finish rows"
    """Hold every thread but those in the middle of a row."""
    HOLD = "hold"


class StepKind(StrEnum):
    OVER = "over"
    IN = "in"
    OUT = "out"
    RESTART = "restart"
    """To the first line of the retry that was decided on."""


class StepOrder(Record):
    serial: int
    thread: int
    kind: StepKind


class Orders(Record):
    """Who may move. Answered by a `Report` with this serial, once no one else can."""

    serial: int = 0
    mode: Mode = Mode.RUN
    pinned: Sequence[int] = ()
    """Threads that are held whatever the mode."""
    step: StepOrder | None = None


class Release(Record):
    """Answers a `Hit`. The thread moves on as soon as the orders let it."""

    ticket: int


class GetStack(Record):
    thread: int


class GetScopes(Record):
    frame: int


class GetVariables(Record):
    handle: int
    only: str | None
    start: int
    limit: int | None


class GetTable(Record):
    handle: int
    start: int
    limit: int


class SetVariable(Record):
    handle: int
    name: str
    expression: str


class Evaluate(Record):
    frame: int
    source: str
    in_console: bool


class Complete(Record):
    frame: int
    text: str


class Ping(Record):
    """Its answer shows that every earlier message has taken effect."""

    wants_counts: bool = True


class FindWatch(Record):
    """What a data breakpoint on this variable, or on this expression in a frame, would watch."""

    handle: int
    name: str


Action = Literal["retry", "return", "skip", "skip batch"]


class Decide(Record):
    """Ends the UDF call under a frame, once its thread is free to move."""

    frame: int
    action: Action
    expression: str = "None"
    anyway: bool = False
    """Go on with an input that cannot be restored, as it now is."""
    only_check: bool = False


class MarkRow(Record):
    """For `%follow`. With a key, the answer is its text."""

    frame: int
    term: int
    key: str | None


class RetryFailure(Record):
    thread: int


class CaptureCall(Record):
    frame: int


class RunOnOperators(Record):
    udf: str
    source: str


class PrepareEdits(Record):
    edits: ApplyEdits


class CommitEdits(Record):
    """Follows `ApplyEdits`, which alone would take effect only at the next call."""


class Export(Record):
    """Asks the driver for a global that a function did not carry to its worker."""

    module: str
    name: str


class CompareImports(Record):
    """Asks the driver how it differs from a worker that cannot import a module."""

    module: str
    python: str
    path: list[str]


class LookAtRow(Record):
    """Its answer is a `Testimony`, or None unless the thread is running a UDF."""

    thread: int
    with_value: bool


class FindRow(Record):
    """Asks the driver for a `Testimony` on one call of a batch that a worker kept."""

    finder: str
    hints: Sequence[int]
    payload: bytes
    udf: str
    index: int
    with_value: bool


Inquiry = LookAtRow | FindRow

Question = (
    GetStack
    | GetScopes
    | GetVariables
    | GetTable
    | SetVariable
    | Evaluate
    | Complete
    | Ping
    | FindWatch
    | Decide
    | MarkRow
    | RetryFailure
    | CaptureCall
    | RunOnOperators
    | PrepareEdits
    | CommitEdits
    | Inquiry
    | Export
    | CompareImports
)


class Ask(Record):
    id: int
    question: Question


class Cancel(Record):
    id: int


class Forget(Record):
    """Frame and variable handles are no longer needed."""


class UsersFiles(Record):
    """For a worker on another machine, which may have them installed as a package."""

    paths: list[str]


class Farewell(Record):
    """The job has ended."""


# From an agent to the coordinator


class Hello(Record):
    pid: int
    host: str | None = None
    """Set by a process that does not share the run's folder."""


class Declined(Record):
    """In place of `Hello`: the process will not debug this run."""

    host: str
    reason: str


class UsesCluster(Record):
    """The driver is shipping UDFs to workers that will have to dial in."""

    name: str


class Boxed(Record):
    """The process has a black box."""

    stem: str
    libraries: list[str]
    control_thread: int
    """Its id in the system."""
    stack_signal: int | None
    hang_seconds: str | None


class Testimony(Record):
    facts: dict[str, Any]
    value: str | None
    frames: Sequence[tuple[str, int, str]] = ()
    blobs: Sequence[tuple[str, bytes]] = ()


class Place(Record):
    path: str
    version: str | None
    line: int


class Breach(Record):
    """One way in which one line breaks its UDF's contract."""

    kind: str
    place: Place
    text: str


class Tally(Record):
    """What one thread has counted at one UDF. With a `breach`, `calls` is how often that was."""

    udf: str
    counts_input: bool
    counts_output: bool
    breach: Breach | None = None
    slot: int | None = None
    """Where the black box has these counts."""
    counts: Sequence[int] = (0, 0, 0)
    """As in the black box, from ENDED on."""
    seconds: float = 0
    """Spent in calls, pauses aside. Unless the UDF is timed, it is sampled at each report."""

    @property
    def calls(self) -> int:
        return self.counts[0]

    @property
    def rows_in(self) -> int:
        return self.rows_of(self.counts)[1]

    @property
    def rows_out(self) -> int:
        return self.rows_of(self.counts)[2]

    def rows_of(self, counts: Sequence[int]) -> tuple[int, int, int]:
        """The calls, the rows in and the rows out that such counts stand for."""
        calls, rows_in, rows_out = counts
        rows_in += 0 if self.counts_input else calls
        return calls, rows_in, rows_out + (0 if self.counts_output else calls)


class Declared(Record):
    """The driver has handed a UDF to its engine."""

    name: str
    bare_name: str
    kind: str
    place: Place | None
    carries: bool
    takes_batches: bool
    is_bare: bool = False
    """The engine calls the function at `place` itself, with nothing around it."""


class Operator(Record):
    """One step of an engine's plan."""

    label: str
    """For a UDF, its name."""
    inputs: Sequence[int] = ()
    """The positions of earlier steps."""
    is_udf: bool = False
    key: str = ""
    """Steps of any plan with the same label, inputs and key are one node of the job's graph."""
    unique: str | None = None
    """Of a source: the field that no two of its rows share."""
    is_stored: bool = False
    """Its inputs do not tell it apart: one plan ends in it, and others begin there."""


class Planned(Record):
    operators: Sequence[Operator]


class ThreadState(Record):
    thread: int
    name: str
    udf: str | None
    """The UDF that it is in, or was in last."""
    tallies: list[Tally]
    in_row: bool
    in_user_code: bool
    is_main: bool
    has_ended: bool
    ident: int


class Report(Record):
    orders: int
    threads: list[ThreadState]


SLOWEST_KEPT = 5


class Stints(Record):
    serial: int
    """From 1. A black box holds those of the next, in case its process does not live to send it."""
    packed: bytes = b""
    """For `stints.unpack`."""
    briefs: bytes = b""
    """Each is a `briefs.BRIEF`."""
    locations: Sequence[tuple[int, str]] = ()
    """Of the briefs that have one, by index."""


class SlowRow(Record):
    udf: str
    thread: int
    stint: int
    seconds: float
    preview: str
    condition: str | None


Deed = tuple[Literal["env", "file", "column"], str, str]
"""A kind of thing, its name, and how it was used."""


class Touched(Record):
    stint: int
    time: float
    deeds: list[Deed]


class HasVariables(Record):
    """Those in the environment as the process connects."""

    names: list[str]


class Clues(Record):
    """What a failing call had read, the likeliest cause first."""

    stint: int
    time: float
    position: int
    reads: list[Deed]
    variables: list[str]


ColumnUse = tuple[str, str, Sequence[str]]
"""A name, how it is used and, of a read, the UDFs that had a part in it if the plan can tell."""


class PlannedColumns(Record):
    """What a query has a UDF do, which its calls would not show. Nothing, once it has ended."""

    udf: str
    time: float
    uses: list[ColumnUse]


Footprint = Touched | HasVariables | Clues | PlannedColumns


class Loaded(Record):
    path: str
    text: bytes
    is_cell: bool = False


class Raised(Record):
    """One exception of a chain."""

    kind: str
    module: str
    message: str
    stack: str


class Failure(Record):
    filter: str
    place: Place
    chain: list[Raised]
    """The exception, then what caused it."""
    generation: int
    """How many edits had been applied when the call began."""


class Hit(Record):
    """A thread has stopped by itself, and stays until its ticket is released."""

    thread: int
    ticket: int
    reason: str
    breakpoint: int | None = None
    ends_step: int | None = None
    text: str | None = None
    failure: Failure | None = None


class Withdrawn(Record):
    """An exception, as from a signal handler, has carried the thread away from its hit."""

    ticket: int


class StepLeft(Record):
    """The step has run off the end of the user's code."""

    serial: int


class Logged(Record):
    breakpoint: int
    text: str


class ConditionFailed(Record):
    breakpoint: int
    error: str
    row: str | None


class Bound(Record):
    """A function breakpoint has found a function."""

    breakpoint: int


class Hopeless(Record):
    """A fact rules the breakpoint out, for the calls of one UDF."""

    breakpoint: int
    udf: str
    fact: Fact


class Matched(Record):
    """The one row with some value in the unique field has come."""

    udf: str
    fact: Fact


class Printed(Record):
    """What an evaluation wrote to standard output."""

    text: str


class Notice(Record):
    text: str


class Captured(Record):
    """A call as a recording keeps it. The blobs are pickles, which only `replay` loads."""

    thread: int
    facts: dict[str, Any]
    blobs: list[tuple[str, bytes]]
    versions: list[tuple[str, str | None]]


class Failed(Record):
    """Its reply is a `Ruling`. An operator that the recording has is named by its digest alone."""

    call: Captured
    why_not_skip: str | None
    is_users_choice: bool = False


class Ruling(Record):
    """True if the row was recorded as skipped."""

    skips: bool
    is_recorded: bool
    has_enough: bool
    """Further failures of this cause are only to be counted, with `FailedAgain`."""

    def __bool__(self) -> bool:
        return self.skips


class FailedAgain(Record):
    facts: dict[str, Any]
    """Those that make up a cause."""


class Leaving(Record):
    """The driver is about to exit."""

    has_failed: bool


class Settle(Record):
    """Its reply comes when all that follows from earlier messages is in force everywhere."""


class StoreStates(Record):
    fingerprint: int | None
    """Of the call's input."""
    entries: list[tuple[int, str, str | None]]
    """A term, a key, and the state as text, which is None if it could not be captured."""


class RequestState(Record):
    """Its reply is the state of each ancestor that has the key, or None if that is unknown."""

    term: int
    key: str


class Transferred(Record):
    term: int
    how: str


class TermFailed(Record):
    term: int
    error: str


class StatesUnknown(Record):
    counts: list[tuple[int, int]]
    """By term, how many more rows did not stop for that reason."""


class FindOriginal(Record):
    """Its reply is the path of the user's file, if the worker's is a copy of one."""

    path: str
    version: str


class ReadSource(Record):
    """Its reply is the text of one of the user's files, as the job has loaded it."""

    path: str


Subject = (
    Failed | Export | CompareImports | Leaving | Settle | RequestState | FindOriginal | ReadSource
)


class Request(Record):
    """The thread that sends it waits for a `Reply`."""

    id: int
    subject: Subject


class FilterFailed(Record):
    name: str
    error: str


class Answer(Record):
    id: int
    body: Any = None
    error: str | None = None


# Between the coordinator and the launcher


class LauncherHello(Record):
    pass


class Start(Record):
    argv: list[str]
    cwd: str
    env: list[tuple[str, str | None]]
    """Changes to the launcher's own environment. None removes a variable."""
    prepend_python_path: str | None


class Started(Record):
    pid: int


class NotStarted(Record):
    reason: str


class End(Record):
    """Ends every process of the job."""


class Exited(Record):
    """No process of the job is left."""

    status: int
    left_behind: list[str]
    """Names of the processes that outlived the driver, and were ended."""
