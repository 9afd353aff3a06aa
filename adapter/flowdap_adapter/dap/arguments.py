"""The arguments of each request, as far as flowdap reads them."""

from typing import Annotated, Literal

import msgspec

from flowdap_adapter.coordinator.breakpoints import Wish
from flowdap_adapter.coordinator.casebook import OnError
from flowdap_adapter.launch.config import LaunchConfig, PathMapping

Count = Annotated[int, msgspec.Meta(ge=0)]


class Arguments(msgspec.Struct, rename="camel"):
    pass


class Initialize(Arguments):
    client_id: str | None = msgspec.field(default=None, name="clientID")
    client_name: str | None = None
    lines_start_at1: bool = True
    columns_start_at1: bool = True
    path_format: str = "path"
    supports_run_in_terminal_request: bool = False


class Attach(Arguments):
    job: str | int | None = None
    path_mappings: list[PathMapping] = []


class Restart(Arguments):
    arguments: LaunchConfig | None = None


class Cancel(Arguments):
    request_id: int | None = None


class Source(Arguments):
    path: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]


class _Conditional(Arguments, kw_only=True):
    condition: str | None = None
    hit_condition: str | None = None

    def wish(self, line: int = 0, function: str | None = None, log: str | None = None) -> Wish:
        # Editors send an empty string for a field that was cleared.
        condition, hits = (
            (text or "").strip() or None for text in (self.condition, self.hit_condition)
        )
        return Wish(line, function, condition, hits, log or None)


class SourceBreakpoint(_Conditional):
    line: int
    log_message: str | None = None


class FunctionBreakpoint(_Conditional):
    name: str


class SetBreakpoints(Arguments):
    source: Source
    breakpoints: list[SourceBreakpoint] | None = None
    lines: list[int] = []


class SetFunctionBreakpoints(Arguments):
    breakpoints: list[FunctionBreakpoint]


class FilterOption(Arguments):
    filter_id: str
    condition: str | None = None


class SetExceptionBreakpoints(Arguments):
    filters: list[str] = []
    filter_options: list[FilterOption] | None = None


class DataBreakpointInfo(Arguments):
    name: str
    variables_reference: int | None = None
    frame_id: int | None = None


class DataBreakpoint(_Conditional):
    data_id: str


class SetDataBreakpoints(Arguments):
    breakpoints: list[DataBreakpoint]


class SetOnError(Arguments):
    on_error: OnError


class OnThread(Arguments):
    thread_id: int


class OnJob(Arguments):
    thread_id: int | None = None


class StackTrace(OnThread):
    start_frame: Count = 0
    levels: Count = 0


class OnFrame(Arguments):
    frame_id: int


class Variables(Arguments):
    variables_reference: int
    filter: Literal["indexed", "named"] | None = None
    start: Count = 0
    count: Count = 0


class TablePage(Arguments):
    variables_reference: int
    start: Count = 0
    count: Count = 100


class SetVariable(Arguments):
    variables_reference: int
    name: str
    value: str


class Evaluate(Arguments):
    expression: str
    frame_id: int | None = None
    context: str | None = None


class Completions(Arguments):
    text: str
    column: int
    line: int | None = None
    frame_id: int | None = None
