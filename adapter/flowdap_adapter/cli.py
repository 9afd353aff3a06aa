"""The `flowdap` command. Each subcommand imports what it needs, to keep start-up short."""

import gc
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NoReturn

import click

from flowdap.wording import counted
from flowdap_adapter.report.command import report
from flowdap_adapter.why.command import why
from flowdap_adapter.wording import table

_PS_COLUMNS = "id", "pid", "state", "program"


@click.group()
@click.version_option(package_name="flowdap")
def main() -> None:
    """One debug session over every Python UDF worker of a data job."""


main.add_command(report)
main.add_command(why)


class _JobCommand(click.Command):
    """Its options end where the job begins: at a script, at `-m` or at `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (each for each in self.params if isinstance(each, click.Option))
        take_values = {name for each in options if not each.is_flag for name in each.opts}
        index = 0
        while index < len(args):
            word = args[index]
            if word == "--" or word.startswith("-m") or not word.startswith("-"):
                return super().parse_args(ctx, [*args[:index], "--", *args[index:]])
            index += 2 if word in take_values else 1
        return super().parse_args(ctx, args)


def _what_to_launch(job: tuple[str, ...]) -> dict[str, object]:
    match job:
        case [] | ["--"] | ["-m"]:
            raise click.UsageError("Give a SCRIPT, -m MODULE or -- COMMAND to run.")
        case ["--", *command]:
            return {"command": command}
        case ["-m", module, *args]:
            return {"module": module, "args": args}
    first, *args = job
    if first.startswith("-m"):
        return {"module": first.removeprefix("-m"), "args": args}
    if not os.path.exists(first) and shutil.which(first):
        raise click.UsageError(f"{first} is a command, so put -- before it: -- {shlex.join(job)}")
    return {"program": first, "args": args}


def _stopping_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "-b",
            "--break",
            "breakpoints",
            multiple=True,
            metavar="PLACE",
            help="Stop at 'FILE:LINE [if CONDITION]' or 'UDF [if CONDITION]'. Repeatable.",
        ),
        click.option(
            "-c",
            "--command",
            "commands",
            multiple=True,
            metavar="COMMAND",
            help="Answer the next prompt with this. Repeatable.",
        ),
        click.option(
            "--catch",
            "catches",
            multiple=True,
            metavar="FILTER",
            help="Which exceptions stop: 'raised', 'udf if CONDITION', 'uncaught off'. Repeatable.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _debugging_options(command: Callable[..., None]) -> Callable[..., None]:
    just_my_code = click.option(
        "--just-my-code/--no-just-my-code",
        default=True,
        help="Whether stacks, steps and breakpoints leave libraries out (default).",
    )
    python = click.option(
        "--python", metavar="PATH", help="The job's interpreter, if not flowdap's own."
    )
    return _stopping_options(just_my_code(python(command)))


def _debug(
    launch: dict[str, object],
    *,
    breakpoints: Sequence[str],
    commands: Sequence[str],
    catches: Sequence[str],
    just_my_code: bool,
    python: str | None,
) -> NoReturn:
    from flowdap_adapter.launch.standby import Standby

    if python and "command" in launch:
        raise click.UsageError("--python is for a SCRIPT or a MODULE: a COMMAND picks its own.")
    if python and os.sep in python:  # a replay runs in another folder
        python = os.path.abspath(python)
    launch = {key: value for key, value in launch.items() if value is not None}
    launch |= {"justMyCode": just_my_code, "python": python}
    with closing(Standby()) as launcher:
        gc.disable()  # imports make no garbage worth looking for, now or at exit
        from flowdap_adapter.terminal import run as terminal

        gc.freeze()
        gc.enable()
        status = terminal.run(terminal.Plan(launch, breakpoints, catches, commands), launcher)
    sys.exit(status)


@main.command(cls=_JobCommand)
@_debugging_options
@click.option(
    "--on-error",
    type=click.Choice(["stop", "fail", "skip"]),
    help="When a UDF raises: stop there (default with a terminal or -c), record the row and fail "
    "(default otherwise), or record it and go on without it.",
)
@click.option(
    "--max-skips",
    type=click.IntRange(min=0),
    metavar="N",
    help="Past this many skipped rows the job fails. Default 1,000.",
)
@click.option(
    "--record",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Record the run in this new or empty folder: its profile, and its failing rows.",
)
@click.option(
    "--timing",
    metavar="all|off|KIND,...",
    help="Which kinds of UDF are timed, as %graph names them. Default all with --record, else off.",
)
@click.option(
    "--max-record-megabytes",
    type=click.FloatRange(min=0, max=1e9, min_open=True),
    metavar="N",
    help="Past this size, no row is recorded or skipped. Default 1,024.",
)
@click.option(
    "--pause",
    type=click.Choice(["job", "worker"]),
    default="job",
    help="What a stop pauses: the whole job (default), or only the worker that stopped.",
)
@click.option(
    "--listen",
    metavar="HOST[:PORT]",
    help="Let workers on other machines dial in, over TLS. 0.0.0.0 is every address of this one.",
)
@click.option("--stop-on-entry", is_flag=True, help="Stop at the job's first line.")
@click.argument("job", nargs=-1, metavar="(SCRIPT | -m MODULE | -- COMMAND) [ARGS]...")
def run(
    on_error: str | None,
    max_skips: int | None,
    record: str | None,
    timing: str | None,
    max_record_megabytes: float | None,
    pause: str,
    listen: str | None,
    stop_on_entry: bool,
    job: tuple[str, ...],
    **debugging: Any,
) -> None:
    """Run a job, with a prompt like pdb's at each stop.

    Ctrl-C pauses the job. Its input, output and exit status pass through unchanged, and all that
    flowdap says goes to stderr. Options after the script or module are the job's.
    """
    launch = _what_to_launch(job) | {
        "onError": on_error,
        "maxSkips": max_skips,
        "record": record,
        "timing": timing,
        "maxRecordMegabytes": max_record_megabytes,
        "pause": pause,
        "listen": listen,
        "stopOnEntry": stop_on_entry,
    }
    _debug(launch, **debugging)


@main.command()
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
def ps(as_json: bool) -> None:
    """List your live jobs."""
    import asyncio
    import json

    from flowdap_adapter.attach import registry
    from flowdap_adapter.terminal.screen import inert

    jobs = asyncio.run(registry.live_jobs())
    rows = [[str(job[key]) for key in _PS_COLUMNS] for job in jobs]
    click.echo(json.dumps(jobs) if as_json else inert(table([_PS_COLUMNS, *rows])))


@main.command()
@_stopping_options
@click.option("--piped", is_flag=True, hidden=True)
@click.argument("job", required=False)
def attach(job: str | None, piped: bool, **stopping: Sequence[str]) -> None:
    """Debug a live job, given its id or its driver's pid. With no -b, it is paused at once.

    When you leave, its breakpoints go and it runs on, with any edits that were applied.
    """
    import asyncio

    from flowdap_adapter.terminal import attach as terminal
    from flowdap_adapter.terminal.run import Plan

    sys.exit(asyncio.run(terminal.attach(job, Plan({}, **stopping), is_piped=piped)))


@main.command()
@_debugging_options
@click.option("--show", is_flag=True, help="Print the saved frames and values. Runs nothing.")
@click.option("--as-test", metavar="FILE", help="Write the calls as a pytest file. Runs nothing.")
@click.argument("folder", metavar="RUN")
def replay(folder: str, show: bool, as_test: str | None, **debugging: Any) -> None:
    """Run a recording's failing rows through today's code, under the debugger.

    No engine is started. Exits with 1 if any row still fails. Running a recording unpickles it,
    so run only those that you trust.
    """
    from flowdap_adapter import recording
    from flowdap_adapter.terminal.screen import Screen

    debugs = any(debugging[name] for name in ("breakpoints", "commands", "catches"))
    if show + (as_test is not None) + debugs > 1:
        raise click.UsageError("Choose one of --show, --as-test, and debugging with -b or -c.")
    screen = Screen()
    try:
        recorded = recording.Recording.open(folder)
        if show:
            click.echo(recording.show(recorded), nl=False)
        elif as_test is not None:
            left_out = recording.write_test(as_test, recording.calls_of(recorded))
            for sentence in left_out:
                screen.note(sentence)
            tests = counted(len(recorded.failures) - len(left_out), "test")
            screen.note(f"Wrote {tests}. Run: pytest {shlex.quote(as_test)}")
        else:
            _debug({"replay": folder}, **debugging)
    except recording.RecordingError as error:
        screen.note(str(error))
        sys.exit(2)


@main.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="Serve on this loopback port. Clients must bring the token in FLOWDAP_TOKEN.",
)
def adapter(port: int | None) -> None:
    """Speak the Debug Adapter Protocol, for an editor."""
    from flowdap_adapter.dap import transports
    from flowdap_adapter.launch.config import TOKEN_VARIABLE

    if port is None:
        transports.serve_stdio()
    elif token := os.environ.get(TOKEN_VARIABLE):
        try:
            transports.serve_port(port, token)
        except* OSError as errors:
            raise click.ClickException(
                f"Cannot listen on port {port}: {errors.exceptions[0]}"
            ) from None
    else:
        raise click.UsageError(
            f"Set {TOKEN_VARIABLE} to a secret first: any local user can reach a port, "
            "and a debugger runs code."
        )


@main.command()
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # some clients add it
def lsp() -> None:
    """Speak the Language Server Protocol, for an editor: lenses on UDFs, and a run's failures."""
    from flowdap_adapter.lsp.server import serve

    serve()
