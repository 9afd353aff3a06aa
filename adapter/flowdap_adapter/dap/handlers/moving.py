"""Pausing, resuming, stepping and retrying."""

from collections.abc import Iterator
from contextlib import contextmanager

from flowdap.wire.messages import Decide, StepKind
from flowdap_adapter.dap import arguments as a
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.dap.handlers.registry import handles
from flowdap_adapter.dap.session import Session
from flowdap_adapter.errors import Problem, Refusal


@handles("pause")
async def pause(session: Session, args: a.OnJob) -> None:
    if session.job and session.job.config.no_debug:
        raise Problem.NO_DEBUG()
    session.coordinator.pause(args.thread_id)


@handles("continue")
async def resume(session: Session, args: a.OnJob) -> Json:
    coordinator = session.coordinator
    with _keeping_the_stop(session):
        await coordinator.editing.before_resuming()
    session.client.forget_stop()
    coordinator.resume()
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


@handles("restartFrame")
async def restart_frame(session: Session, args: a.OnFrame) -> None:
    coordinator = session.coordinator
    with _keeping_the_stop(session):
        thread, frame = await session.frame(args.frame_id)
        coordinator.say(await coordinator.repairing.decide(thread, Decide(frame, "retry")))
        coordinator.step(thread, StepKind.RESTART)
    session.client.forget_stop()


def _step(session: Session, args: a.OnThread, kind: StepKind) -> None:
    thread = session.thread(args.thread_id)
    with _keeping_the_stop(session):
        session.coordinator.step(thread, kind)
    session.client.forget_stop()


@contextmanager
def _keeping_the_stop(session: Session) -> Iterator[None]:
    """Clients take a stop off the screen as they ask to move, and few show a refusal's reason."""
    try:
        yield
    except Refusal as refusal:
        if session.coordinator.queue.shown and not session.client.is_our_terminal:
            session.client.say(str(refusal))
            session.coordinator.show_again()
        raise
