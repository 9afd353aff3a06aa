"""Everything that is said on the control channel. Messages hold plain data, never pickles."""

from enum import StrEnum
from typing import Any, NamedTuple

# From the coordinator to an agent


class Welcome(NamedTuple):
    """Followed by `SetBreakpoints` and `Orders`: the whole desired state, before the first row."""

    is_driver: bool
    just_my_code: bool
    stop_on_entry: bool


class Breakpoint(NamedTuple):
    id: int
    """A breakpoint that changes in any way gets a new one."""
    path: str | None = None
    line: int = 0
    function: str | None = None
    condition: str | None = None
    log_message: str | None = None


class SetBreakpoints(NamedTuple):
    breakpoints: list[Breakpoint]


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


class StepOrder(NamedTuple):
    serial: int
    thread: int
    kind: StepKind


class Orders(NamedTuple):
    """Who may move. Answered by a `Report` with this serial, once no one else can."""

    serial: int = 0
    mode: Mode = Mode.RUN
    pinned: tuple[int, ...] = ()
    """Threads that are held whatever the mode."""
    step: StepOrder | None = None


class Release(NamedTuple):
    """Answers a `Hit`. The thread moves on as soon as the orders let it."""

    ticket: int


class GetStack(NamedTuple):
    thread: int


class GetScopes(NamedTuple):
    frame: int


class GetVariables(NamedTuple):
    handle: int
    only: str | None
    start: int
    limit: int | None


class SetVariable(NamedTuple):
    handle: int
    name: str
    expression: str


class Evaluate(NamedTuple):
    frame: int
    source: str
    in_console: bool


class Complete(NamedTuple):
    frame: int
    text: str


class Ping(NamedTuple):
    """Its answer shows that every earlier message has taken effect."""


Question = GetStack | GetScopes | GetVariables | SetVariable | Evaluate | Complete | Ping


class Ask(NamedTuple):
    id: int
    question: Question


class Cancel(NamedTuple):
    id: int


class Forget(NamedTuple):
    """Frame and variable handles are no longer needed."""


# From an agent to the coordinator


class Hello(NamedTuple):
    pid: int


class ThreadState(NamedTuple):
    thread: int
    name: str
    udf: str | None
    """The UDF that it is in, or was in last."""
    rows: list[tuple[str, int]]
    """Calls completed so far, by UDF."""
    in_row: bool
    in_user_code: bool
    is_main: bool
    has_ended: bool


class Report(NamedTuple):
    orders: int
    threads: list[ThreadState]


class Hit(NamedTuple):
    """A thread has stopped by itself, and stays until its ticket is released."""

    thread: int
    ticket: int
    reason: str
    breakpoint: int | None = None
    ends_step: int | None = None


class Withdrawn(NamedTuple):
    """An exception, as from a signal handler, has carried the thread away from its hit."""

    ticket: int


class StepLeft(NamedTuple):
    """The step has run off the end of the user's code."""

    serial: int


class Logged(NamedTuple):
    breakpoint: int
    text: str


class ConditionFailed(NamedTuple):
    breakpoint: int
    error: str
    row: str | None


class Bound(NamedTuple):
    """A function breakpoint has found a function."""

    breakpoint: int


class Printed(NamedTuple):
    """What an evaluation wrote to standard output."""

    text: str


class Notice(NamedTuple):
    text: str


class Answer(NamedTuple):
    id: int
    body: Any = None
    error: str | None = None


# Between the coordinator and the launcher


class LauncherHello(NamedTuple):
    pass


class Start(NamedTuple):
    argv: list[str]
    cwd: str
    env: list[tuple[str, str | None]]
    """Changes to the launcher's own environment. None removes a variable."""
    prepend_python_path: str | None


class Started(NamedTuple):
    pid: int


class NotStarted(NamedTuple):
    reason: str


class End(NamedTuple):
    """Ends every process of the job."""


class Exited(NamedTuple):
    """No process of the job is left."""

    status: int
    left_behind: list[str]
    """Names of the processes that outlived the driver, and were ended."""
