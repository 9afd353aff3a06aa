"""The `why` subcommand. It is loaded with every other, so its imports wait until it runs."""

import sys

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the suspects as JSON.")
@click.argument("folder", metavar="RUN")
def why(folder: str, as_json: bool) -> None:
    """Show the likely root causes of a recorded failure.

    Follows the files, environment variables and columns that the failed calls read back to
    whatever wrote them. Nothing in the recording is run.
    """
    import gc
    import json

    from flowdap_adapter.recording import Recording, RecordingError
    from flowdap_adapter.recording.profile import Profile
    from flowdap_adapter.terminal.screen import Screen
    from flowdap_adapter.why import telling
    from flowdap_adapter.why.inquiry import Inquiry

    gc.disable()  # it would look through every touch many times, and find nothing
    try:
        recording = Recording.open(folder)
        profile = Profile.of(recording)
    except RecordingError as error:
        Screen().note(str(error))
        sys.exit(2)
    inquiry = Inquiry(profile, [each for each in recording.failures if each.get("error")])
    if as_json:
        click.echo(json.dumps(telling.as_json(inquiry) | {"partial": recording.is_partial}))
        return
    if recording.is_partial:
        click.echo("This run is partial: it was killed, or is still going.")
    if not inquiry.failures:
        status = f" The job ended with status {recording.status!r}." if recording.status else ""
        click.echo(f"No UDF is recorded as failing.{status}")
    elif profile.unix_time is None:
        click.echo("This recording has only the failing rows. Run the job with --record DIR.")
    else:
        click.echo(telling.as_text(inquiry))
