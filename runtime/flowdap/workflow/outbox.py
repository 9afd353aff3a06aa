"""Gathers a stage's output into batches: small while rows are few or slow, large when they pour."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Protocol

from flowdap import udfs
from flowdap.workflow.encoding import Row, snapshots

MAX_BATCH_ROWS = 2048
MAX_BATCH_BYTES = 64 * 1024
LINGER_SECONDS = 0.05

# A batch is at most this fraction of what a consumer has had so far. The input may end at any
# row, and whenever it does the consumers' shares are about even.
_GROWTH = 1 / 8
# Or each operator would split a few rows off the batches that it was given.
_SLACK = 1.25
# How many rows are drawn between looks at the batch size, which falls if they turn large.
_HANDFUL = 64


class Sender(Protocol):
    """An executor's way to the stages downstream."""

    @property
    def width(self) -> int:
        """The most workers that share one copy of the output."""

    def send(self, rows: list[Row]) -> int:
        """Waits for room, sends one batch, and returns its weight in bytes."""

    def close(self) -> None:
        """Says that no more rows will come."""


class Outbox:
    """Filled by one thread. Another sends what lingers while the first is in the user's code.

    An interrupt may leave the first holding any lock, so the second never waits for one.
    """

    def __init__(self, sender: Sender, on_error: Callable[[BaseException], object]) -> None:
        self._sender = sender
        self._pending: list[Row] = []
        self._rows_sent = 0
        self._sending = threading.Lock()
        self._stops: SimpleQueue[None] = SimpleQueue()
        self.batch_size = 1
        self.append = self._pending.append
        """Adds a row as it is, and never waits: for at most one from each row of a batch."""
        self._thread = threading.Thread(
            target=self._send_lingering, args=(on_error,), name="flowdap outbox", daemon=True
        )
        self._thread.start()

    def portions(self, rows: list[Row]) -> Iterator[list[Row]]:
        """Splits an input, and waits for room between the parts: small rows may make large ones."""
        start = 0
        while len(rows) - start > (size := self.batch_size) * _SLACK:
            yield rows[start : start + size]
            self.flush()
            start += size
        yield rows[start:]

    def extend(self, rows: Iterable[Row]) -> None:
        """Adds rows that exist already, as they are."""
        self._pending += list(rows)
        self.flush()

    def take_batch(self, rows: Iterator[Row]) -> bool:
        """As `extend`, for one batch of them. Returns whether there may be more."""
        batch = list(islice(rows, wanted := self.batch_size))
        self.extend(batch)
        return len(batch) == wanted

    def draw_batch(self, rows: Iterator[Row]) -> bool:
        """As `stream`, but quicker, for one batch of them. Returns whether there may be more."""
        copies, count, has_more = snapshots(rows), 0, True
        while has_more and (wanted := min(self.batch_size - count, _HANDFUL)) > 0:
            has_more = len([*map(self.append, islice(copies, wanted))]) == wanted
            count += wanted
        self.flush()
        return has_more

    def stream(self, rows: Iterable[Row]) -> None:
        """Adds a copy of each row as it is drawn, for its maker may reuse it."""
        pending = self._pending
        for row in snapshots(rows):
            pending.append(row)
            if len(pending) >= self.batch_size:
                self.flush(keep_remainder=True)

    def flush(self, *, keep_remainder: bool = False) -> None:
        if not self._sending.acquire(blocking=False):
            with udfs.idle():  # the other thread may be waiting for room
                self._sending.acquire()
        self._send_and_release(keep_remainder=keep_remainder)

    def close(self) -> None:
        self.stop()
        self.flush()
        self._sender.close()

    def stop(self) -> None:
        """Ends the background thread, leaving pending rows unsent."""
        self._stops.put(None)
        self._thread.join()

    def _send_and_release(self, *, keep_remainder: bool = False) -> None:
        try:
            # Rows may be appended meanwhile, so only those counted here are touched.
            due = len(self._pending)
            while due >= (self.batch_size if keep_remainder else 1):
                is_last = due <= self.batch_size * _SLACK
                batch = self._pending[: due if is_last else self.batch_size]
                size_in_bytes = self._sender.send(batch)
                del self._pending[: len(batch)]
                due -= len(batch)
                self._resize(len(batch), size_in_bytes)
        finally:
            self._sending.release()

    def _resize(self, rows: int, size_in_bytes: int) -> None:
        self._rows_sent += rows
        fair = int(self._rows_sent / self._sender.width * _GROWTH)
        fitting = MAX_BATCH_BYTES * rows // max(size_in_bytes, 1)
        self.batch_size = max(1, min(fair, fitting, MAX_BATCH_ROWS))

    def _send_lingering(self, on_error: Callable[[BaseException], object]) -> None:
        try:
            while not self._is_stopped_within(LINGER_SECONDS):
                if self._pending and self._sending.acquire(blocking=False):
                    self._send_and_release()
        except BaseException as error:
            on_error(error)

    def _is_stopped_within(self, seconds: float) -> bool:
        try:
            self._stops.get(timeout=seconds)
        except Empty:
            return False
        return True
