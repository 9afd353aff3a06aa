"""Reads a recording's folder, without unpickling. docs/recording-format.md describes it."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

VERSION = 1
FORMAT = "flowdap-recording"
JOURNAL = "journal.jsonl"
BLOBS = "blobs"

Entry = dict[str, Any]


class RecordingError(Exception):
    """Its message is for the user."""


@dataclass(frozen=True)
class Recording:
    folder: Path
    job: Entry
    """`program`, `cwd` and `python`."""
    entries: list[Entry]

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        folder = Path(folder).absolute()
        try:
            # What follows the last newline is a write that a kill cut short.
            *lines, _ = (folder / JOURNAL).read_bytes().split(b"\n")
        except (FileNotFoundError, NotADirectoryError):
            raise RecordingError(f"There is no recording in {folder}.") from None
        except OSError as error:
            raise RecordingError(f"Cannot read {folder}: {error.strerror}.") from None
        if not lines:
            return cls(folder, {}, [])
        header = _parse(folder, 1, lines[0])
        version = header.get("version")
        if header["kind"] != FORMAT or not isinstance(version, int):
            raise RecordingError(f"There is no recording in {folder}.")
        if version > VERSION:
            raise RecordingError(
                f"The recording in {folder} has format {version}, and this flowdap reads up to "
                f"{VERSION}. Upgrade flowdap."
            )
        entries = [_parse(folder, number, line) for number, line in enumerate(lines[1:], 2)]
        return cls(folder, header.get("job", {}), entries)

    @property
    def failures(self) -> list[Entry]:
        """Each call once, as it last failed."""
        written = [entry for entry in self.entries if entry["kind"] == "failure"]
        replaced = {each["replaces"] for each in written if type(each.get("replaces")) is int}
        return [entry for number, entry in enumerate(written, 1) if number not in replaced]

    @property
    def is_partial(self) -> bool:
        """The run was killed, or is still going."""
        return not any(entry["kind"] == "end" for entry in self.entries)

    @property
    def status(self) -> int | None:
        return next((e.get("status") for e in self.entries if e["kind"] == "end"), None)

    def blob(self, digest: str) -> bytes:
        try:
            if re.fullmatch("[0-9a-f]{64}", digest):
                data = (self.folder / BLOBS / digest).read_bytes()
                if digest_of(data) == digest:
                    return data
        except OSError:
            pass
        raise RecordingError(
            f"The recording in {self.folder} is damaged: a blob is lost or changed."
        )

    def blobs(self, failure: Entry) -> dict[str, bytes]:
        return {name: self.blob(digest) for name, digest in failure["blobs"].items()}


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def obstacle(failure: Entry, blobs: dict[str, bytes]) -> str | None:
    """Why a failure cannot be replayed."""
    for part in ("input", "operator"):
        if part not in blobs:
            reason = failure.get("missing", {}).get(part, "the worker could not save it")
            return f"its {part} was not recorded: {reason}"
    return None


def title(failure: Entry) -> str:
    """Which call it was. It holds no data."""
    known = [
        f"{key} {failure[key]}" for key in ("worker", "position") if failure.get(key) is not None
    ]
    return str(failure.get("udf", "a UDF")) + (f" ({', '.join(known)})" if known else "")


def inert(text: str) -> str:
    """One line that cannot drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _parse(folder: Path, number: int, line: bytes) -> Entry:
    try:
        entry: Entry = json.loads(line)
    except ValueError:
        entry = {}
    match entry:
        case {"kind": "failure", "blobs": dict(), "sources": dict()}:
            return entry
        case {"kind": str(kind)} if kind != "failure":
            return entry
    raise RecordingError(f"The recording in {folder} is damaged at line {number} of {JOURNAL}.")
