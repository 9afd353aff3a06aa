"""Starting and ending a session."""

import time

from flowdap_adapter.attach import registry
from flowdap_adapter.coordinator import filters
from flowdap_adapter.dap import arguments as a
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.guest import Guest
from flowdap_adapter.dap.handlers.registry import handles
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.config import LaunchConfig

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
    "supportsDataBreakpoints": True,
    "supportsExceptionFilterOptions": True,
    "supportsExceptionInfoRequest": True,
    "supportsRestartFrame": True,
    "exceptionBreakpointFilters": [
        {
            "filter": name,
            "label": kind.label,
            "description": kind.description,
            "default": kind.is_default,
            "supportsCondition": True,
            "conditionDescription": "As in: isinstance(error, KeyError) and row['id'] > 5",
        }
        for name, kind in filters.KINDS.items()
    ],
}


@handles("initialize")
async def initialize(session: Session, args: a.Initialize) -> Json:
    if args.path_format != "path":
        raise Problem.URI_PATHS()
    client = session.client
    client.places.first_line = int(args.lines_start_at1)
    client.places.first_column = int(args.columns_start_at1)
    client.name = f"{args.client_name or args.client_id or 'a client'}, since {time.strftime('%X')}"
    client.has_terminal = args.supports_run_in_terminal_request
    client.is_our_terminal = args.client_id == "flowdap"
    client.is_nvim_dap = args.client_id == "neovim"
    return CAPABILITIES


@handles("launch")
async def launch(session: Session, args: LaunchConfig) -> None:
    session.launch(args)


@handles("attach")
async def attach(session: Session, args: a.Attach) -> None:
    if not isinstance(session, Guest):
        raise Problem.ALREADY_LAUNCHED()
    await session.attach(args)


@handles(registry.STATUS)
async def status(session: Session, args: a.Arguments) -> Json:
    if (job := session.hosted if isinstance(session, Guest) else session.live) is None:
        raise Problem.NOT_LAUNCHED()
    return job.status


@handles("flowdap/standAside")
async def stand_aside(session: Session, args: a.Arguments) -> None:
    """The client that launched the job has nobody to answer its stops, so others may attach."""
    if session.job and session.live and session.live.audience.guest is None:
        session.live.holder = None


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
