"""Writes a recording: each blob first, then the line of the journal that refers to it."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from flowdap.replay.folder import BLOBS, FORMAT, JOURNAL, VERSION, RecordingError, digest_of
from flowdap_adapter.recording import folders, private
from flowdap_adapter.recording.syncer import Syncer

DEFAULT_LIMIT = 1 << 30


class RecordingFull(RecordingError):
    """The failure was not recorded. All earlier ones are."""


class Recorder:
    """For one thread at a time. With no `folder`, it makes one at the first failure."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        *,
        program: str | None,
        cwd: str,
        python: str,
        limit: int = DEFAULT_LIMIT,
    ) -> None:
        self.folder: Path | None = None
        self.count = 0
        self._job = {"program": program, "cwd": cwd, "python": python}
        self._limit = limit
        self._stored: set[str] = set()
        self._blob_bytes = self._journal_bytes = 0
        self._is_closed = False
        self._syncer = Syncer()
        if folder is not None:
            with folders.explained(folder):
                self._start(Path(folder).absolute())

    def add(
        self,
        failure: Mapping[str, object],
        blobs: Mapping[str, bytes],
        sources: Mapping[str, bytes],
    ) -> None:
        """Once this returns, no kill can lose the failure."""
        if self._is_closed:
            raise RecordingError("The recording is closed.")
        names = {name: digest_of(data) for name, data in blobs.items()}
        paths = {os.fspath(path): digest_of(data) for path, data in sources.items()}
        contents = zip(
            [*names.values(), *paths.values()], [*blobs.values(), *sources.values()], strict=True
        )
        new = {digest: data for digest, data in contents if digest not in self._stored}
        failure = {key: value for key, value in failure.items() if key != "versions"}
        if (known := str(failure.pop("operator_digest", None))) in self._stored:
            names.setdefault("operator", known)
        line = _line({**failure, "kind": "failure", "blobs": names, "sources": paths})
        with folders.explained(self.folder or tempfile.gettempdir()):
            folder = self.folder or self._start(Path(tempfile.mkdtemp(prefix="flowdap-run-")))
            size = self._blob_bytes + self._journal_bytes + len(line) + sum(map(len, new.values()))
            if size > self._limit:
                raise RecordingFull(
                    f"The recording in {folder} has reached its limit of {self._limit:,} bytes."
                )
            self._syncer.check()
            for digest, data in new.items():
                private.write(folder / BLOBS / digest, data, syncs=False)
                self._syncer.add(folder / BLOBS / digest, folder / BLOBS)
                self._stored.add(digest)
                self._blob_bytes += len(data)
            self._append(folder, line)
        self.count += 1

    def close(self, status: int | None) -> None:
        """Marks the recording as whole. `status` is the job's exit status."""
        if self.folder and not self._is_closed:
            with folders.explained(self.folder):
                self._append(self.folder, _line({"kind": "end", "status": status}))
                self._is_closed = True
                self._syncer.finish()
                self._syncer.check()
        self._is_closed = True

    def discard(self) -> None:
        self._syncer.finish()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
        self.folder, self.count, self._is_closed = None, 0, True

    def _start(self, folder: Path) -> Path:
        folders.claim(folder)
        (folder / JOURNAL).touch(0o600, exist_ok=False)  # of two jobs that race, one is refused
        (folder / JOURNAL).chmod(0o600)
        private.make_folder(folder / BLOBS)
        self._append(folder, _line({"kind": FORMAT, "version": VERSION, "job": self._job}))
        private.sync(folder)
        self.folder = folder
        return folder

    def _append(self, folder: Path, line: bytes) -> None:
        with open(folder / JOURNAL, "r+b") as journal:
            if journal.seek(0, os.SEEK_END) != self._journal_bytes:
                journal.seek(self._journal_bytes)
                journal.truncate()  # a full disk has left half a line
            journal.write(line)
        self._journal_bytes += len(line)
        self._syncer.add(folder / JOURNAL)


def _line(entry: Mapping[str, object]) -> bytes:
    return json.dumps(entry).encode() + b"\n"
