"""Breakpoints of every kind."""

import json
from dataclasses import replace

import msgspec

from flowdap.wire import messages
from flowdap_adapter.coordinator.breakpoints import Group, Kind, Wish
from flowdap_adapter.dap import arguments as a
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.handlers.registry import handles
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem, Refusal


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
    return await _replace_breakpoints(session, Kind.FUNCTIONS, wishes)


@handles("setExceptionBreakpoints")
async def set_exception_breakpoints(session: Session, args: a.SetExceptionBreakpoints) -> Json:
    wanted = [messages.Filter(name) for name in args.filters]
    for option in args.filter_options or ():
        wanted.append(messages.Filter(option.filter_id, (option.condition or "").strip() or None))
    problems, removed = session.filters.replace(wanted)
    if session.live:
        await session.coordinator.filters_changed(removed)
    verdicts = (
        {"verified": False, "message": each} if each else {"verified": True} for each in problems
    )
    return {"breakpoints": list(verdicts)}


@handles("flowdap/onError")
async def set_on_error(session: Session, args: a.SetOnError) -> None:
    await session.coordinator.set_on_error(args.on_error)


@handles("dataBreakpointInfo")
async def data_breakpoint_info(session: Session, args: a.DataBreakpointInfo) -> Json:
    if args.variables_reference:
        thread, handle = session.client.variables[args.variables_reference]
    else:
        thread, handle = await session.frame(args.frame_id)
    try:
        watch = await session.coordinator.ask(thread, messages.FindWatch(handle, args.name))
    except Refusal as refusal:
        return {"dataId": None, "description": str(refusal)}
    what = watch.name if watch.path else f"self.{watch.name}"
    return {
        "dataId": json.dumps(list(watch)),
        "description": f"{what} in {watch.owner}",
        "accessTypes": ["write"],
        "canPersist": True,
    }


@handles("setDataBreakpoints")
async def set_data_breakpoints(session: Session, args: a.SetDataBreakpoints) -> Json:
    wishes = [replace(each.wish(), watch=_watch_of(each.data_id)) for each in args.breakpoints]
    return await _replace_breakpoints(session, Kind.WATCHES, wishes)


def _watch_of(data_id: str) -> messages.Watch:
    try:
        return messages.Watch(*msgspec.json.decode(data_id, type=tuple[str, str, str | None]))
    except msgspec.DecodeError:
        detail = f"{data_id!r} did not come from 'dataBreakpointInfo'"
        raise Problem.BAD_ARGUMENTS(command="setDataBreakpoints", detail=detail) from None


async def _replace_breakpoints(session: Session, group: Group, wishes: list[Wish]) -> Json:
    for moved in session.breakpoints.follow_saves():
        if moved.group != group:
            session.client.breakpoint_changed(moved)
    breakpoints, removed = session.breakpoints.replace(group, wishes)
    if session.live:
        await session.coordinator.breakpoints_changed(removed)
    return {"breakpoints": list(map(session.client.describe, breakpoints))}
