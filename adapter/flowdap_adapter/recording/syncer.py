"""Takes written files to the disk in the background, as only a loss of power needs that."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flowdap_adapter.recording import private

_BATCH_SECONDS = 0.5


class Syncer:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._is_finishing = threading.Event()
        self._pending: dict[Path, None] = {}
        self._error: OSError | None = None

    def add(self, *paths: Path) -> None:
        with self._lock:
            if not self._pending:
                self._pool.submit(self._sync)
            for path in paths:  # to the back, so that the journal follows its blobs
                self._pending.pop(path, None)
                self._pending[path] = None

    def check(self) -> None:
        """Raises what a sync has raised since the last check."""
        error, self._error = self._error, None
        if error:
            raise error

    def finish(self) -> None:
        self._is_finishing.set()
        self._pool.shutdown()

    def _sync(self) -> None:
        self._is_finishing.wait(_BATCH_SECONDS)
        with self._lock:
            paths, self._pending = self._pending, {}
        for path in paths:
            try:
                private.sync(path)
            except OSError as error:
                self._error = error
