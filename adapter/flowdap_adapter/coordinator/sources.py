"""The user's files: which texts the job runs, what is saved now, and how their lines correspond."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowdap.edits import version_of_source
from flowdap.wire.messages import Place
from flowdap_adapter.edits.lines import line_map


def read(path: str) -> bytes | None:
    with suppress(OSError):
        if Path(path).is_file():  # reading a pipe would block
            return Path(path).read_bytes()
    return None


def drop_bytecode(path: str) -> None:
    """Python takes an edit for no change if it keeps the file's size and falls in one second."""
    source = Path(path)
    with suppress(OSError):
        for cached in source.with_name("__pycache__").iterdir():
            if cached.name.startswith(f"{source.stem}.") and cached.suffix == ".pyc":
                cached.unlink()


@dataclass
class SourceFile:
    path: str
    texts: dict[str, bytes] = field(default_factory=dict)
    """By version, every text that some process has run, the latest last."""
    revision: dict[str, Any] | None = None
    """The edit that was applied last."""

    def needs_edit(self, saved: bytes) -> bool:
        version = version_of_source(saved)
        revision = self.revision
        if revision is None:
            return bool(self.texts.keys() - {version})
        return revision["version"] != version or bool(
            self.texts.keys() - {version, *revision["steps"]}
        )

    def note_text(self, text: bytes) -> None:
        version = version_of_source(text)
        self.texts.pop(version, None)
        self.texts[version] = text


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}
        self.cells: dict[str, None] = {}
        """The files that stand for a notebook's cells, oldest first."""
        self.seen: dict[str, bytes | None] = {}
        """The files that have had a breakpoint or been in a stack, as they were then."""

    def note_seen(self, path: str, text: bytes | None = None) -> None:
        if path not in self.seen:
            self.seen[path] = text or read(path)

    def saved_but_not_loaded(self) -> dict[str, bytes]:
        saved = {path: read(path) for path in self.seen if path not in self.files}
        return {path: text for path, text in saved.items() if text and text != self.seen[path]}

    def loaded(self, path: str, text: bytes) -> bool:
        """Whether this is news, in that other processes run another text."""
        file = self.files.setdefault(path, SourceFile(path))
        if version_of_source(text) in file.texts:
            return False
        file.note_text(text)
        return len(file.texts) > 1

    def texts_of(self, path: str | None) -> dict[str, bytes]:
        return self.files[path].texts if path in self.files and path else {}

    def text_of(self, path: str, version: str | None) -> bytes | None:
        return self.texts_of(path).get(version or "") or read(path)

    def saved_line(self, place: Place) -> int:
        """Where a line of running code is in the file that the user sees."""
        ran, saved = self.texts_of(place.path).get(place.version or ""), read(place.path)
        self.note_seen(place.path, saved)
        if ran is None or not saved or ran == saved:
            return place.line
        return line_map(ran, saved).nearest(place.line)
