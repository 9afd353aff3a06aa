"""The `%` commands of the debug console and the terminal prompt."""

import os
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from flowdap.wire import messages
from flowdap_adapter.coordinator import tables
from flowdap_adapter.coordinator.coordinator import Coordinator
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.errors import Problem, Refusal
from flowdap_adapter.wording import table

PREFIX = "%"

_ALL_SECONDS = 60


@dataclass(frozen=True)
class Context:
    coordinator: Coordinator
    frame: Callable[[], Awaitable[tuple[Thread, int]]]
    """The frame that the user has selected. Refuses if the job is not stopped."""
    argument: str = ""


class _Command(NamedTuple):
    run: Callable[[Context], Awaitable[str]]
    usage: str
    summary: str


async def run(
    coordinator: Coordinator, frame: Callable[[], Awaitable[tuple[Thread, int]]], line: str
) -> str:
    name, *rest = line.split(maxsplit=1)
    if name not in COMMANDS:
        raise Problem.UNKNOWN_COMMAND(name=name)
    command, argument = COMMANDS[name], "".join(rest).strip()
    is_optional = command.usage.startswith("[")
    if bool(argument) != bool(command.usage) and not is_optional:
        raise Problem.USAGE(usage=f"{name} {command.usage}".strip())
    return await command.run(Context(coordinator, frame, argument))


async def _retry(context: Context) -> str:
    if context.argument not in ("", "anyway"):
        raise Problem.USAGE(usage="%retry [anyway]")
    return await _end_call(context, "retry")


async def _return(context: Context) -> str:
    return await _end_call(context, "return")


async def _skip(context: Context) -> str:
    if context.argument not in ("", "batch", "anyway"):
        raise Problem.USAGE(usage="%skip [batch|anyway]")
    return await _end_call(context, "skip batch" if context.argument == "batch" else "skip")


async def _end_call(context: Context, action: messages.Action) -> str:
    coordinator = context.coordinator
    thread, frame = await context.frame()
    stop = coordinator.queue.stop_of(thread.key)
    if action == "return":
        decision = messages.Decide(frame, action, context.argument or "None")
    else:
        decision = messages.Decide(frame, action, anyway=context.argument == "anyway")
    text = await coordinator.repairing.decide(thread, decision)
    if action == "retry":
        text += await coordinator.repairing.retry_alike(stop)
    coordinator.resume_after_command(thread)
    return text


async def _edit(context: Context) -> str:
    from flowdap_adapter.coordinator.pasting import paste

    coordinator = context.coordinator
    thread, _ = await context.frame()
    frames = await coordinator.ask(thread, messages.GetStack(thread.key.thread))
    paste(context.argument, [each["place"].path for each in frames], [*coordinator.sources.cells])
    return await _reload(context)


async def _follow(context: Context) -> str:
    return await context.coordinator.follow(*await context.frame(), context.argument)


async def _reload(context: Context) -> str:
    return "" if await context.coordinator.editing.reload() else "No saved edit is waiting."


async def _all(context: Context) -> str:
    coordinator = context.coordinator
    thread, _ = await context.frame()
    if thread.state.udf is None or thread.worker is None:
        raise Problem.NOT_IN_UDF()
    question = messages.RunOnOperators(thread.state.udf, context.argument)
    rows, lasts = [], True
    for agent, answer in (await coordinator.ask_all(question, _ALL_SECONDS)).items():
        if isinstance(answer, Refusal):
            rows.append((coordinator.roster.name_of(agent, None), str(answer)))
            continue
        rows += (
            (coordinator.roster.name_of(agent, each["thread"]), each["text"]) for each in answer
        )
        lasts = lasts and all(each["lasts"] for each in answer)
    note = "\nThis engine copies the operator for each task: a change to it lasts only that long."
    return table(rows) + ("" if lasts else note)


async def _test(context: Context) -> str:
    from flowdap_adapter import recording

    coordinator, policy = context.coordinator, context.coordinator.casebook.policy
    thread, frame = await context.frame()
    call: messages.Captured = await coordinator.evaluate(thread, messages.CaptureCall(frame))
    path = os.path.join(policy.cwd, os.path.expanduser(context.argument.strip("\"'")))
    facts = call.facts | {"worker": thread.worker}
    try:
        recording.write_test(path, [recording.Call(facts, dict(call.blobs), policy.program or "")])
    except recording.RecordingError as error:
        raise Problem.WORKER_SAYS(detail=error) from None
    return f"Wrote this call as a test. Run it with: pytest {shlex.quote(path)}"


async def _help(context: Context) -> str:
    return table([(f"{name} {each.usage}", each.summary) for name, each in COMMANDS.items()])


async def _workers(context: Context) -> str:
    await context.coordinator.catch_up()
    return tables.workers(context.coordinator)


async def _graph(context: Context) -> str:
    return tables.operators(await context.coordinator.graph())


async def _slowest(context: Context) -> str:
    await context.coordinator.catch_up()
    return tables.slowest(context.coordinator.profiler)


async def _why(context: Context) -> str:
    from flowdap_adapter.why.live import explain_stop

    thread, _ = await context.frame()
    return await explain_stop(context.coordinator, thread)


COMMANDS = {
    "%retry": _Command(
        _retry, "[anyway]", "Applies saved edits, runs this call again, and resumes."
    ),
    "%return": _Command(_return, "[EXPR]", "Ends this call with that value, and resumes."),
    "%skip": _Command(_skip, "[batch|anyway]", "Records this row, and resumes without it."),
    "%follow": _Command(
        _follow, "[key=EXPR]", "Resumes, and stops as this row enters the next UDF."
    ),
    "%edit": _Command(_edit, "SOURCE", "Replaces a function that a notebook's cell defines."),
    "%reload": _Command(_reload, "", "Applies saved edits now."),
    "%all": _Command(_all, "STATEMENT", "Runs it in every worker of this UDF."),
    "%why": _Command(_why, "", "Looks for the cause of this failure in what ran before it."),
    "%test": _Command(_test, "FILE", "Writes this call as a pytest case."),
    "%graph": _Command(_graph, "", "Shows the dataflow, with the rows and times of each UDF."),
    "%workers": _Command(
        _workers, "", "Lists the driver and the workers, with their rows and times."
    ),
    "%slowest": _Command(_slowest, "", "Lists each UDF's slowest rows, and how to stop at them."),
    "%help": _Command(_help, "", "Lists these commands."),
}
