"""The `flowdap` command. Each subcommand imports what it needs, to keep start-up short."""

import os

import click


@click.group()
@click.version_option(package_name="flowdap")
def main() -> None:
    """One debug session over every Python UDF worker of a data job."""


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
