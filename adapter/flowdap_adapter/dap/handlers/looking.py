"""Threads, stacks, variables and the console."""

from functools import partial

from flowdap.wire import messages
from flowdap_adapter.coordinator import commands, filters
from flowdap_adapter.coordinator.roster import Thread, rows_by_udf
from flowdap_adapter.dap import arguments as a
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.handlers.registry import handles
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem


@handles("threads")
async def threads(session: Session, args: a.Arguments) -> Json:
    roster = session.coordinator.roster if session.live else ()
    session.client.threads.listed(thread.id for thread in roster)
    return {"threads": [{"id": thread.id, "name": thread.name} for thread in roster]}


@handles("flowdap/progress")
async def progress(session: Session, args: a.Arguments) -> Json:
    rows = rows_by_udf(session.coordinator.roster.tallies())
    return {"udfs": [{"name": name, "rows": count} for name, count in rows.items()]}


@handles("flowdap/graph")
async def graph(session: Session, args: a.Arguments) -> Json:
    found, places = await session.coordinator.graph(), session.client.places
    for node in found["nodes"]:
        if "path" in node:
            node["source"] = places.source(node.pop("path"))
            node["line"] = places.line_to_client(node["line"])
    return found


@handles("stackTrace")
async def stack_trace(session: Session, args: a.StackTrace) -> Json:
    thread, client = session.thread(args.thread_id), session.client
    frames = await session.stack(thread)
    saved_line = session.coordinator.sources.saved_line
    shown = [
        {
            "id": client.frames.add(thread, frame["id"]),
            "name": frame["name"],
            "source": client.places.source(frame["place"].path),
            "line": client.places.line_to_client(saved_line(frame["place"])),
            "canRestart": frame["udf"] is not None,
            "column": client.places.first_column,
            "presentationHint": "subtle" if frame["isLibrary"] else "normal",
        }
        for frame in frames[args.start_frame :][: args.levels or None]
    ]
    return {"stackFrames": shown, "totalFrames": len(frames)}


@handles("exceptionInfo")
async def exception_info(session: Session, args: a.OnThread) -> Json:
    queue = session.coordinator.queue
    stop = queue.stop_of(session.thread(args.thread_id).key)
    if stop is None or (failure := stop.failure) is None:
        raise Problem.NO_EXCEPTION()
    others = (each.failure for each in queue.waiting if each is not stop and each.failure)
    alike = sum(filters.cause_of(each) == filters.cause_of(failure) for each in others)
    first, *causes = failure.chain
    lines = [first.message, *(f"Caused by {filters.headline(each)}" for each in causes)]
    lines += [f"{alike:,} more of the same kind and line waiting."] if alike else []
    if failure.generation < session.coordinator.editing.applied.generation:
        lines.append("This call ran the code from before your last edit.")
    details: Json = {}
    for raised in reversed(failure.chain):
        details = ({"innerException": [details]} if details else {}) | {
            "typeName": raised.kind,
            "fullTypeName": f"{raised.module}.{raised.kind}".removeprefix("builtins."),
            "message": raised.message,
            "stackTrace": raised.stack,
        }
    return {
        "exceptionId": first.kind,
        "description": "\n".join(lines).strip(),
        "breakMode": filters.KINDS[failure.filter].break_mode,
        "details": details,
    }


@handles("scopes")
async def scopes(session: Session, args: a.OnFrame) -> Json:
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
        result = await commands.run(
            session.coordinator, partial(session.frame, args.frame_id), args.expression
        )
        return {"result": result, "variablesReference": 0}
    thread, frame = await session.frame(args.frame_id)
    question = messages.Evaluate(frame, args.expression, in_console)
    return _with_reference(session, thread, await session.coordinator.evaluate(thread, question))


@handles("completions")
async def completions(session: Session, args: a.Completions) -> Json:
    places = session.client.places
    lines = args.text.split("\n")
    index = 0 if args.line is None else places.line_to_job(args.line) - 1
    line = lines[min(max(index, 0), len(lines) - 1)]
    # Columns count UTF-16 code units, but nvim-dap counts bytes, and reads `start` as from 0.
    is_nvim_dap = session.client.is_nvim_dap
    codec, unit, first = ("utf-8", 1, 0) if is_nvim_dap else ("utf-16-le", 2, places.first_column)
    units = line.encode(codec, "replace")[: unit * max(args.column - places.first_column, 0)]
    typed = units.decode(codec, "ignore")
    targets: list[Json]
    if typed.startswith(commands.PREFIX) and " " not in typed:
        names = (name for name in commands.COMMANDS if name.startswith(typed))
        targets = [{"label": name, "type": "keyword", "length": len(typed)} for name in names]
    elif session.coordinator.queue.shown is None:
        targets = []  # clients ask at every key, and some would show each refusal
    else:
        thread, frame = await session.frame(args.frame_id)
        targets = await session.coordinator.ask(thread, messages.Complete(frame, typed))
    for target in targets:
        start = len(typed[: len(typed) - target["length"]].encode(codec)) // unit
        target |= {"start": start + first, "length": len(typed.encode(codec)) // unit - start}
    return {"targets": targets}


def _with_reference(session: Session, thread: Thread, value: Json) -> Json:
    handle = value["variablesReference"]
    return value | {"variablesReference": handle and session.client.variables.add(thread, handle)}
