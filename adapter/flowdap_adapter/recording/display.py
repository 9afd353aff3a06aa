"""A recording as text for a terminal."""

import io
import tokenize
from collections.abc import Iterator

from flowdap.replay.folder import Entry, Recording, RecordingError, inert, title
from flowdap.replay.secrets import scrub_source
from flowdap.wording import counted

_CONTEXT = 2


def show(recording: Recording) -> str:
    failures = recording.failures
    lines = [f"{counted(len(failures), 'failing call')} in {recording.folder}"]
    if recording.is_partial:
        lines.append("The recording is partial: the run was killed, or is still going.")
    for number, failure in enumerate(failures, 1):
        lines += ["", f"{number}. {title(failure)} {failure.get('action', 'failed')}"]
        lines += (f"   {line}".rstrip() for line in _failure(recording, failure))
    return "\n".join(map(inert, lines)) + "\n"


def _failure(recording: Recording, failure: Entry) -> Iterator[str]:
    yield ": ".join(str(failure[key]) for key in ("error", "message") if failure.get(key))
    if "shape" in failure:
        yield f"input: {failure['shape']}"
    for part, reason in failure.get("missing", {}).items():
        yield f"{part} not recorded: {reason}"
    if failure.get("operator_is_earlier"):
        yield "operator: as saved at an earlier failure"
    frames = failure.get("frames", [])
    if not frames and failure.get("path") and failure.get("line"):
        frames = [{**failure, "name": failure.get("udf"), "variables": {}}]
    for frame in frames:
        yield ""
        yield f"{frame['path']}:{frame['line']} in {frame['name']}"
        source = _source(recording, failure["sources"].get(frame["path"]))
        first = max(frame["line"] - _CONTEXT, 1)
        for number, text in enumerate(source[first - 1 : frame["line"] + _CONTEXT], first):
            yield f"{'>' if number == frame['line'] else ' '} {number:4}  {scrub_source(text)}"
        yield from (f"  {name} = {value}" for name, value in frame["variables"].items())
    if omitted := failure.get("omitted_frames"):
        yield f"and {omitted} outer frames"


def _source(recording: Recording, digest: str | None) -> list[str]:
    try:
        data = recording.blob(digest) if digest else b""
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    except (RecordingError, SyntaxError):
        return []
    return [line.decode(encoding, "replace").expandtabs(4) for line in data.splitlines()]
