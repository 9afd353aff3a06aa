"""The `report` subcommand. It is loaded with every other, so its imports wait until it runs."""

import os
import sys

import click


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    metavar="FILE.html",
    help="Where to write the page. Default: report.html in RUN, or comparison.html for two runs.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the graph and the findings instead.")
@click.argument("folder", metavar="RUN")
@click.argument("other", metavar="[OTHER_RUN]", required=False)
def report(folder: str, other: str | None, output: str | None, as_json: bool) -> None:
    """Show where a recorded run spent its time, or compare two.

    Writes one page that works offline, and prints its path. The page shows the slowest rows and
    the errors' messages, so only you can read the file. Nothing in the recording is run.
    """
    import gc
    import json
    from pathlib import Path

    from flowdap_adapter.recording import Recording, RecordingError
    from flowdap_adapter.recording.profile import Profile
    from flowdap_adapter.report import documents, rendering
    from flowdap_adapter.report.runs import Run, labels_of
    from flowdap_adapter.terminal.screen import Screen, inert

    if as_json and output is not None:
        raise click.UsageError("Choose one of -o and --json.")
    gc.disable()  # it would look through every task many times, and find nothing
    try:
        recordings = [Recording.open(each) for each in (folder, other) if each is not None]
        labels = labels_of([each.folder for each in recordings])
        runs = [
            Run.of(label, recording, Profile.of(recording))
            for label, recording in zip(labels, recordings, strict=True)
        ]
    except RecordingError as error:
        Screen().note(str(error))
        sys.exit(2)
    if as_json:
        click.echo(json.dumps(documents.for_programs(*runs)))
        return
    # A link is followed only if the user named it: the recording may be someone else's.
    default = Path(folder, "report.html" if other is None else "comparison.html")
    path = Path(os.path.realpath(output)) if output else default
    try:
        rendering.save(path, rendering.render(documents.for_page(*runs)))
    except OSError as error:
        Screen().note(f"Cannot write {path}: {error.strerror}. Choose another file with -o.")
        sys.exit(2)
    click.echo(inert(str(path)))
