"""`flowdap attach`: the prompt, on a live job. However it ends, the job runs on."""

import asyncio
from contextlib import suppress

from flowdap_adapter.attach import registry
from flowdap_adapter.errors import Problem, Refusal
from flowdap_adapter.terminal import piped
from flowdap_adapter.terminal.answers import Answers
from flowdap_adapter.terminal.frontend import Frontend
from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.run import Plan, configure, initialize
from flowdap_adapter.terminal.screen import Screen

_NOT_ATTACHED = 2


async def attach(job: str | None, plan: Plan, *, is_piped: bool) -> int:
    """Returns the status to exit with."""
    screen = Screen()
    try:
        connection = await registry.connect(await registry.find(job))
    except (Refusal, OSError) as error:
        screen.note(str(error if isinstance(error, Refusal) else Problem.JOB_GONE()))
        return _NOT_ATTACHED
    link, answers = Link(connection), Answers(screen, plan.commands, is_piped=is_piped)
    frontend = Frontend(link, screen, answers, is_guest=True)
    frontend.handle_signals()
    listening = asyncio.create_task(link.listen(frontend.on_event))
    try:
        if answers.have_run_out:
            raise Refused("To attach takes a terminal, or -c commands.")
        await initialize(link, frontend, "flowdap.debug()" if is_piped else "flowdap attach")
        await link.request("attach")
        status = await link.request(registry.STATUS)
        await configure(link, frontend, screen, plan._replace(launch=status))
        if is_piped:
            piped.cue(screen, None)
        else:
            screen.note(f"Attached to {status['program']} (pid {status['pid']}). q leaves it.")
            if not (plan.breakpoints or plan.catches or status["state"] == "paused"):
                link.post("pause", threadId=0)
        await frontend.follow()
    except Refused as refusal:
        screen.note(str(refusal))
        return _NOT_ATTACHED
    finally:
        with suppress(Refused):
            await link.request("disconnect")
        await connection.close()
        await listening
    return 0
