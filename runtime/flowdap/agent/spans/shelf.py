"""Where a worker stores the states that are too large to ride on rows.

It is a ring of files in the run's private folder. So memory stays flat, and a worker downstream
gets its answer whether the owner is busy, paused or gone.
"""

import itertools
import os
from contextlib import suppress

SEGMENT_BYTES = 16 << 20
SEGMENTS = 64

Reference = tuple[str, int, int]
"""A segment's name, an offset and a size."""


class Shelf:
    def __init__(self, run_folder: str) -> None:
        self._folder = run_folder
        self._pid = self._filled = self._number = 0
        self._stem = ""
        self._numbers = itertools.count()

    def put(self, payload: bytes) -> Reference:
        """For one thread. Raises OSError."""
        if self._pid != os.getpid():
            self._pid, self._stem = os.getpid(), f"states-{os.urandom(6).hex()}"
            self._filled = SEGMENT_BYTES
        if self._filled >= SEGMENT_BYTES:
            self._number, self._filled = next(self._numbers), 0
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self._folder, f"{self._stem}.{self._number - SEGMENTS}"))
        name, offset = f"{self._stem}.{self._number}", self._filled
        # It is opened each time, since a job may close descriptors that it knows nothing of.
        descriptor = os.open(os.path.join(self._folder, name), os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            if os.pwrite(descriptor, payload, offset) < len(payload):
                raise OSError("the disk is full")
        finally:
            os.close(descriptor)
        self._filled += len(payload)
        return name, offset, len(payload)

    def get(self, name: str, offset: int, size: int) -> bytes:
        """Raises OSError if the state has been released."""
        descriptor = os.open(os.path.join(self._folder, name), os.O_RDONLY)
        try:
            return os.pread(descriptor, size, offset)
        finally:
            os.close(descriptor)
