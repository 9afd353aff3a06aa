"""One typed handler for each request."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from flowdap.wire import messages
from flowdap.wire.messages import StepKind
from flowdap_adapter.coordinator import commands
from flowdap_adapter.coordinator.breakpoints import Wish
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.dap import arguments as a
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.handles import Target
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.config import LaunchConfig

_Function = TypeVar("_Function", bound=Callable[[Session, Any], Awaitable[Json | None]])


class Handler(NamedTuple):
    arguments: type
    run: Callable[[Session, Any], Awaitable[Json | None]]


HANDLERS: dict[str, Handler] = {}

CAPABILITIES = {
    "supportsCancelRequest": True,
    "supportsCompletionsRequest": True,
    "completionTriggerCharacters": [".", "%", '"', "'"],
    "supportsConditionalBreakpoints": True,
    "supportsConfigurationDoneRequest": True,
    "supportsDelayedStackTraceLoading": True,
    "supportsEvaluateForHovers": True,
    "supportsFunctionBreakpoints": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsLogPoints": True,
    "supportsRestartRequest": True,
    "supportsSetVariable": True,
    "supportsTerminateRequest": True,
}


def handles(command: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        HANDLERS[command] = Handler(function.__annotations__["args"], function)
        return function

    return register


# The session


@handles("initialize")
async def initialize(session: Session, args: a.Initialize) -> Json:
    if args.path_format != "path":
        raise Problem.URI_PATHS()
    client = session.client
    client.places.first_line = int(args.lines_start_at1)
    client.places.first_column = int(args.columns_start_at1)
    client.has_terminal = args.supports_run_in_terminal_request
    return CAPABILITIES


@handles("launch")
async def launch(session: Session, args: LaunchConfig) -> None:
    session.launch(args)


@handles("configurationDone")
async def configuration_done(session: Session, args: a.Arguments) -> None:
    session.finish_configuration()


@handles("restart")
async def restart(session: Session, args: a.Restart) -> None:
    await session.restart(args.arguments)


@handles("terminate")
async def terminate(session: Session, args: a.Arguments) -> None:
    await session.terminate()


@handles("disconnect")
async def disconnect(session: Session, args: a.Arguments) -> None:
    await session.close()


# Breakpoints


@handles("setBreakpoints")
async def set_breakpoints(session: Session, args: a.SetBreakpoints) -> Json:
    places = session.client.places
    asked = args.breakpoints
    if asked is None:
        asked = [a.SourceBreakpoint(line) for line in args.lines]
    wishes = [each.wish(places.line_to_job(each.line), log=each.log_message) for each in asked]
    return await _replace_breakpoints(session, places.to_job(args.source.path), wishes)


@handles("setFunctionBreakpoints")
async def set_function_breakpoints(session: Session, args: a.SetFunctionBreakpoints) -> Json:
    wishes = [each.wish(function=each.name.strip()) for each in args.breakpoints]
    return await _replace_breakpoints(session, None, wishes)


@handles("setExceptionBreakpoints")
async def set_exception_breakpoints(session: Session, args: a.Arguments) -> None:
    """Clients send it even to an adapter that offers no filters."""


async def _replace_breakpoints(session: Session, path: str | None, wishes: list[Wish]) -> Json:
    breakpoints, removed = session.breakpoints.replace(path, wishes)
    if session.job:
        await session.coordinator.breakpoints_changed(removed)
    return {"breakpoints": list(map(session.client.describe, breakpoints))}


# Moving


@handles("pause")
async def pause(session: Session, args: a.OnJob) -> None:
    if session.job and session.job.config.no_debug:
        raise Problem.NO_DEBUG()
    session.coordinator.pause(args.thread_id)


@handles("continue")
async def resume(session: Session, args: a.OnJob) -> Json:
    session.client.forget_stop()
    session.coordinator.resume()
    return {"allThreadsContinued": True}


@handles("next")
async def step_over(session: Session, args: a.OnThread) -> None:
    _step(session, args, StepKind.OVER)


@handles("stepIn")
async def step_in(session: Session, args: a.OnThread) -> None:
    _step(session, args, StepKind.IN)


@handles("stepOut")
async def step_out(session: Session, args: a.OnThread) -> None:
    _step(session, args, StepKind.OUT)


def _step(session: Session, args: a.OnThread, kind: StepKind) -> None:
    session.coordinator.step(session.thread(args.thread_id), kind)
    session.client.forget_stop()


# Looking


@handles("threads")
async def threads(session: Session, args: a.Arguments) -> Json:
    roster = session.coordinator.roster if session.job else ()
    return {"threads": [{"id": thread.id, "name": thread.name} for thread in roster]}


@handles("flowdap/progress")
async def progress(session: Session, args: a.Arguments) -> Json:
    rows = session.coordinator.roster.rows_by_udf()
    return {"udfs": [{"name": name, "rows": count} for name, count in rows.items()]}


@handles("stackTrace")
async def stack_trace(session: Session, args: a.StackTrace) -> Json:
    thread, client = session.thread(args.thread_id), session.client
    frames = await _stack(session, thread)
    shown = [
        {
            "id": client.frames.add(thread, frame["id"]),
            "name": frame["name"],
            "source": client.places.source(frame["path"]),
            "line": client.places.line_to_client(frame["line"]),
            "column": client.places.first_column,
            "presentationHint": "subtle" if frame["isLibrary"] else "normal",
        }
        for frame in frames[args.start_frame :][: args.levels or None]
    ]
    return {"stackFrames": shown, "totalFrames": len(frames)}


@handles("scopes")
async def scopes(session: Session, args: a.Scopes) -> Json:
    thread, frame = session.client.frames[args.frame_id]
    found = await session.coordinator.ask(thread, messages.GetScopes(frame))
    return {"scopes": [_with_reference(session, thread, scope) for scope in found]}


@handles("variables")
async def variables(session: Session, args: a.Variables) -> Json:
    thread, handle = session.client.variables[args.variables_reference]
    question = messages.GetVariables(handle, args.filter, args.start, args.count or None)
    found = await session.coordinator.ask(thread, question)
    return {"variables": [_with_reference(session, thread, variable) for variable in found]}


@handles("setVariable")
async def set_variable(session: Session, args: a.SetVariable) -> Json:
    thread, handle = session.client.variables[args.variables_reference]
    question = messages.SetVariable(handle, args.name, args.value)
    return _with_reference(session, thread, await session.coordinator.evaluate(thread, question))


@handles("evaluate")
async def evaluate(session: Session, args: a.Evaluate) -> Json:
    in_console = args.context == "repl"
    if in_console and args.expression.lstrip().startswith(commands.PREFIX):
        result = await commands.run(session.coordinator, args.expression)
        return {"result": result, "variablesReference": 0}
    thread, frame = await _frame(session, args.frame_id)
    question = messages.Evaluate(frame, args.expression, in_console)
    return _with_reference(session, thread, await session.coordinator.evaluate(thread, question))


@handles("completions")
async def completions(session: Session, args: a.Completions) -> Json:
    places = session.client.places
    lines = args.text.split("\n")
    index = 0 if args.line is None else places.line_to_job(args.line) - 1
    line = lines[min(max(index, 0), len(lines) - 1)]
    # Columns count UTF-16 code units.
    units = line.encode("utf-16-le", "replace")[: 2 * max(args.column - places.first_column, 0)]
    typed = units.decode("utf-16-le", "ignore")
    targets: list[Json]
    if typed.startswith(commands.PREFIX) and " " not in typed:
        names = (name for name in commands.COMMANDS if name.startswith(typed))
        targets = [{"label": name, "type": "keyword", "length": len(typed)} for name in names]
    elif session.coordinator.queue.shown is None:
        targets = []  # clients ask at every key, and some would show each refusal
    else:
        thread, frame = await _frame(session, args.frame_id)
        targets = await session.coordinator.ask(thread, messages.Complete(frame, typed))
    for target in targets:
        start = _columns(typed[: len(typed) - target["length"]])
        target |= {"start": start + places.first_column, "length": _columns(typed) - start}
    return {"targets": targets}


def _columns(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


async def _stack(session: Session, thread: Thread) -> list[Json]:
    if session.coordinator.queue.shown is None:
        raise Problem.NOT_STOPPED()
    frames: list[Json] = await session.coordinator.ask(thread, messages.GetStack(thread.key.thread))
    return frames


async def _frame(session: Session, identifier: int | None) -> Target:
    """The given frame, or else the top one of the stop."""
    coordinator = session.coordinator
    if coordinator.queue.shown is None:
        raise Problem.NOT_STOPPED()
    if identifier is not None:
        return session.client.frames[identifier]
    thread = coordinator.roster[coordinator.queue.shown.thread]
    if not (frames := await _stack(session, thread)):
        raise Problem.NO_FRAME()
    return Target(thread, frames[0]["id"])


def _with_reference(session: Session, thread: Thread, value: Json) -> Json:
    handle = value["variablesReference"]
    return value | {"variablesReference": handle and session.client.variables.add(thread, handle)}
