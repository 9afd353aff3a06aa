"""The `%` commands of the debug console and the terminal prompt."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from flowdap_adapter.coordinator.coordinator import Coordinator
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.errors import Problem

PREFIX = "%"


class _Command(NamedTuple):
    run: Callable[[Coordinator, str], Awaitable[str]]
    summary: str


async def run(coordinator: Coordinator, line: str) -> str:
    name, _, argument = line.strip().partition(" ")
    if name not in COMMANDS:
        raise Problem.UNKNOWN_COMMAND(name=name)
    return await COMMANDS[name].run(coordinator, argument.strip())


async def _help(coordinator: Coordinator, argument: str) -> str:
    return _table([(name, command.summary) for name, command in COMMANDS.items()])


async def _workers(coordinator: Coordinator, argument: str) -> str:
    await coordinator.catch_up()
    rows = [
        (
            thread.name,
            str(thread.process.pid),
            _activity(coordinator, thread),
            ", ".join(f"{udf} {count:,}" for udf, count in thread.state.rows),
        )
        for thread in coordinator.roster
    ]
    return _table([("thread", "pid", "state", "rows done"), *rows])


def _activity(coordinator: Coordinator, thread: Thread) -> str:
    queue = coordinator.queue
    if queue.shown and queue.shown.thread == thread.key:
        return "stopped"
    if any(stop.thread == thread.key for stop in queue.waiting):
        return "waiting its turn"
    if queue.holds_job:
        return "paused" if thread.state.in_user_code else "idle"
    return "running"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


COMMANDS = {
    "%workers": _Command(
        _workers, "Lists the driver and the workers, with the rows each has done."
    ),
    "%help": _Command(_help, "Lists these commands."),
}
