"""Where a recording may go. An earlier one is never written over."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowdap.replay.folder import JOURNAL, Recording, RecordingError
from flowdap_adapter.recording import private


def claim(folder: Path) -> None:
    """Leaves it private and empty, so a job that then does not start has spoilt nothing."""
    with explained(folder):
        if (folder / JOURNAL).exists():
            raise RecordingError(
                f"{folder} holds an earlier recording. Remove it, or name another."
            )
        if folder.exists() and any(folder.iterdir()):
            raise RecordingError(f"{folder} is not empty. Record into a new or empty folder.")
        private.make_folder(folder)


def set_aside(folder: Path) -> Path | None:
    """Moves a finished recording to FOLDER.1, or the next free number."""
    with explained(folder):
        if not (folder / JOURNAL).exists() or Recording.open(folder).is_partial:
            return None
        folder = folder.resolve()
        names = (folder.with_name(f"{folder.name}.{number}") for number in itertools.count(1))
        aside = folder.rename(next(name for name in names if not os.path.lexists(name)))
        private.make_folder(folder)
        return aside


@contextmanager
def explained(folder: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecordingError(f"Cannot record in {folder}: {error.strerror}.") from error
