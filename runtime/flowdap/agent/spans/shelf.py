"""Where a worker stores the states that are too large to ride on rows.

It is a ring of files in the run's private folder. So memory stays flat, and a worker downstream
gets its answer whether the owner is busy, paused or gone.
"""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress

SEGMENT_BYTES = 16 << 20
SEGMENTS = 64
MOST_UNWRITTEN_BYTES = 256 << 10
_PREFIX = "states-"

Reference = tuple[str, int, int, int]
"""A shelf's name, a segment's number, an offset and a size."""


class Shelf:
    """One process's. It gathers states, since a write costs far more than its bytes do."""

    def __init__(self, run_folder: str) -> None:
        self._folder, self._name = run_folder, f"{os.getpid()}-{os.urandom(6).hex()}"
        self._lock = threading.RLock()
        self._unwritten: list[bytes] = []
        self._segment = self._written = self._filled = 0

    def put(self, payload: bytes) -> Reference:
        """The reference is good once the shelf has settled. Raises OSError."""
        with self._lock:
            reference = self._name, self._segment, self._filled, len(payload)
            self._unwritten.append(payload)
            self._filled += len(payload)
            if self._filled - self._written >= MOST_UNWRITTEN_BYTES:
                self.settle()
        return reference

    def settle(self) -> None:
        """Raises OSError, and then what was not written stays unknown."""
        with self._lock:
            if not self._unwritten:
                return
            try:
                self._write(b"".join(self._unwritten))
            finally:
                self._unwritten = []
                # To go on after a failure would leave a hole, which reads as a value.
                if self._written < self._filled or self._filled >= SEGMENT_BYTES:
                    self._begin_segment()

    def _write(self, payloads: bytes) -> None:
        # It is opened each time, since a job may close descriptors that it knows nothing of.
        path = _path(self._folder, self._name, self._segment)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            self._written += os.pwrite(descriptor, payloads, self._written)
        finally:
            os.close(descriptor)
        if self._written < self._filled:
            raise OSError("the disk is full")

    def _begin_segment(self) -> None:
        self._segment, self._written, self._filled = self._segment + 1, 0, 0
        with suppress(FileNotFoundError):
            os.unlink(_path(self._folder, self._name, self._segment - SEGMENTS))


def fetch(run_folder: str, reference: Reference) -> bytes:
    """From any process's shelf. Raises OSError if the state has been released, or was lost."""
    name, segment, offset, size = reference
    descriptor = os.open(_path(run_folder, name, segment), os.O_RDONLY)
    try:
        payload = os.pread(descriptor, size, offset)
    finally:
        os.close(descriptor)
    if len(payload) < size:
        raise OSError("the state was never written")
    return payload


def clear(run_folder: str, pids: Iterable[int]) -> None:
    """Releases every state of these processes."""
    stems = tuple(f"{_PREFIX}{pid}-" for pid in pids)
    with suppress(OSError):
        for name in os.listdir(run_folder):
            if name.startswith(stems):
                os.unlink(os.path.join(run_folder, name))


def _path(run_folder: str, name: str, segment: int) -> str:
    return f"{run_folder}{os.sep}{_PREFIX}{name}.{segment}"
