"""Whether a call that passes shows a fix."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from flowdap.edits import version_of_source
from flowdap.replay.folder import Entry, digest_of
from flowdap.replay.project import locate

WHY_NOT_REPRODUCED = (
    "A call that passes with no recorded source changed shows no fix to the code. State is saved "
    "after the failure, so the failed call may have changed what it failed on. Or a file, a "
    "service or other code has changed since."
)


def failed_on(failure: Entry) -> dict[str, str]:
    """The hash of each source that a call failed on. A row skipped by hand did not fail."""
    if not failure.get("error") and failure.get("action") != "died":
        return {}
    if isinstance(sources := failure.get("sources", {}), dict):
        return sources
    # A live call names its files, which the user may have fixed already.
    with suppress(OSError):
        texts = {path: Path(path).read_bytes() for path in sources}
        versions = failure.get("versions", {})
        if all(version_of_source(text) == versions.get(path) for path, text in texts.items()):
            return {path: digest_of(text) for path, text in texts.items()}
    return {}


def is_unchanged(sources: Mapping[str, str], moved: tuple[str, str] | None = None) -> bool:
    try:
        return bool(sources) and all(
            digest_of(Path(locate(path, moved)).read_bytes()) == digest
            for path, digest in sources.items()
        )
    except OSError:
        return False
