"""What an editor's Dataflow view and table view ask for, beside `flowdap/graph`."""

from flowdap.wire import messages
from flowdap_adapter.coordinator.roster import rows_by_udf
from flowdap_adapter.coordinator.stops import Stop
from flowdap_adapter.coordinator.tables import activity
from flowdap_adapter.dap import arguments as a
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.handlers.registry import handles
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem


@handles("flowdap/workers")
async def workers(session: Session, args: a.Arguments) -> Json:
    """Asks no process, so the counts are those of the last stop or `flowdap/graph`."""
    coordinator = session.coordinator
    listed = [
        {
            "threadId": thread.id,
            "number": thread.worker,
            "pid": thread.process.pid,
            "udf": thread.state.udf,
            "state": activity(coordinator, thread).split()[0],
            "rows": rows_by_udf(thread.state.tallies),
        }
        for thread in coordinator.roster
        if thread.worker is not None
    ]
    stop = coordinator.queue.shown
    stopped = coordinator.roster.get(stop.thread) if stop else None
    shown = stop and stopped and {"thread": stopped.name, "reason": stop.reason}
    return {"workers": listed, "stop": shown}


@handles("flowdap/select")
async def select(session: Session, args: a.OnThread) -> None:
    """DAP has no way to select a thread, but editors turn to the one that a `stopped` names."""
    thread, queue = session.thread(args.thread_id), session.coordinator.queue
    stop = queue.stop_of(thread.key)
    if queue.shown is None or not (stop or queue.holds_job):
        raise Problem.NOT_STOPPED()
    if not (stop or thread.state.in_user_code):
        raise Problem.NOT_IN_UDF()
    held = Stop(thread.key, "pause", text="Paused")
    session.client.stopped(thread, stop or held, queue.holds_job)


@handles("flowdap/table")
async def table(session: Session, args: a.TablePage) -> Json:
    thread, handle = session.client.variables[args.variables_reference]
    question = messages.GetTable(handle, args.start, args.count)
    page: Json = await session.coordinator.ask(thread, question)
    return page
