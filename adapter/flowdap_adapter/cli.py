"""The `flowdap` command. Each subcommand imports what it needs, to keep start-up short."""

import os
import sys

import click


@click.group()
@click.version_option(package_name="flowdap")
def main() -> None:
    """One debug session over every Python UDF worker of a data job."""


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
    return {"program": first, "args": args}


@main.command(cls=_JobCommand)
@click.option(
    "-b",
    "--break",
    "breakpoints",
    multiple=True,
    metavar="PLACE",
    help="Stop at 'FILE:LINE [if CONDITION]' or 'UDF [if CONDITION]'. Repeatable.",
)
@click.option(
    "-c",
    "--command",
    "commands",
    multiple=True,
    metavar="COMMAND",
    help="Answer the next prompt with this. Repeatable.",
)
@click.option(
    "--pause",
    type=click.Choice(["job", "worker"]),
    default="job",
    help="What a stop pauses: the whole job (default), or only the worker that stopped.",
)
@click.option("--stop-on-entry", is_flag=True, help="Stop at the job's first line.")
@click.option(
    "--just-my-code/--no-just-my-code",
    default=True,
    help="Whether stacks, steps and breakpoints leave libraries out (default).",
)
@click.option("--python", metavar="PATH", help="The job's interpreter, if not flowdap's own.")
@click.argument("job", nargs=-1, metavar="(SCRIPT | -m MODULE | -- COMMAND) [ARGS]...")
def run(
    breakpoints: tuple[str, ...],
    commands: tuple[str, ...],
    pause: str,
    stop_on_entry: bool,
    just_my_code: bool,
    python: str | None,
    job: tuple[str, ...],
) -> None:
    """Run a job, with a prompt like pdb's at each stop.

    Ctrl-C pauses the job. Its input, output and exit status pass through unchanged, and all that
    flowdap says goes to stderr. Options after the script or module are the job's.
    """
    from flowdap_adapter.terminal import run as terminal

    launch = _what_to_launch(job)
    if python and "command" in launch:
        raise click.UsageError("--python is for a SCRIPT or a MODULE: a COMMAND picks its own.")
    launch |= {
        "pause": pause,
        "stopOnEntry": stop_on_entry,
        "justMyCode": just_my_code,
        "python": python,
    }
    sys.exit(terminal.run(launch, breakpoints, commands))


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
