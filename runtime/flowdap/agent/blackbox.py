"""Writes this process's black box. Where the run's folder cannot be used, there is none."""

import ctypes
import faulthandler
import json
import mmap
import os
import signal
import sys
import weakref
from collections.abc import MutableSequence, Sequence
from contextlib import suppress
from typing import cast

from flowdap import cpython, udfs
from flowdap.agent.routes import Seat
from flowdap.descriptors import moved_high
from flowdap.udfs import Label
from flowdap.wire import blackbox
from flowdap.wire.blackbox import BATCH_AT, COUNTS_AT, LEDGER_AT, SIZES, SIZES_AT, SLOT


class BlackBox:
    def __init__(self, run_folder: str) -> None:
        self.stem = blackbox.stem(run_folder, os.getpid())
        self.stack_signal: int | None = None
        """Has every thread's stack dumped, with no need for the GIL."""
        self._fault_file: weakref.ref[_File] | None = None
        self._free: list[int] = []
        self._slots = 0
        self._label: Label | None = None
        self._label_bytes = b""
        self._backed = 0
        with open(_create(self.stem + blackbox.BOX), "r+b") as file:
            file.truncate(blackbox.BOX_BYTES)
            self._memory = mmap.mmap(file.fileno(), blackbox.BOX_BYTES)
        # It would close a descriptor of its own, whose number may be the job's by then.
        cpython.keep_for_ever(self._memory)
        self._back(BATCH_AT)
        self._stacks = moved_high(_create(self.stem + blackbox.STACKS))
        self._catch_signals()

    def seat(self, seat: Seat) -> None:
        """Moves the seat's counts into the box. For the seat's own thread."""
        if not self._free and self._slots < blackbox.SLOTS:
            self._free.append(self._slots)
            self._slots += 1
        if self._free:
            seat.slot = self._free.pop()
            start = COUNTS_AT + seat.slot * SLOT.size
            SLOT.pack_into(self._memory, start, *seat.calls)
            counts = memoryview(self._memory)[start : start + SLOT.size].cast("q")
            seat.calls = cast(MutableSequence[int], counts)

    def vacate(self, seats: Sequence[Seat]) -> None:
        self._free += (seat.slot for seat in seats if seat.slot is not None)

    def keep_batch(self, label: Label, payload: bytes | bytearray) -> None:
        if label is not self._label:
            self._label, self._label_bytes = label, json.dumps(label).encode()
        memory, counted = self._memory, self._slots * SLOT.size
        head = memory[COUNTS_AT : COUNTS_AT + counted] + self._label_bytes
        start = BATCH_AT + len(head)
        if start + len(payload) > blackbox.BOX_BYTES:
            payload = b""
        end = start + len(payload)
        if end > self._backed:
            try:
                self._back(min(2 * end, blackbox.BOX_BYTES))
            except OSError:
                SIZES.pack_into(memory, SIZES_AT, 0, 0, 0)
                return
        memory[BATCH_AT:start] = head
        memory[start:end] = payload
        SIZES.pack_into(memory, SIZES_AT, counted, len(self._label_bytes), len(payload))

    def ledger_page(self) -> memoryview:
        return memoryview(self._memory)[LEDGER_AT:BATCH_AT]

    def dismiss(self) -> None:
        self._memory[blackbox.DISMISSED_AT] = 1

    def note_exit(self, status: int) -> None:
        with suppress(OSError):
            os.write(self._stacks, f"{blackbox.EXITED}{status}\n".encode())
            faulthandler.dump_traceback(self._stacks)

    def leave_to_parent(self) -> None:
        """After a fork."""
        if self._fault_file and self._fault_file():
            faulthandler.disable()
        if self.stack_signal and signal.getsignal(self.stack_signal) == signal.SIG_DFL:
            faulthandler.unregister(self.stack_signal)
        with suppress(OSError):
            os.close(self._stacks)

    def _back(self, size: int) -> None:
        """On a full disk a write raises, where touching a hole in the mapping would kill."""
        with open(self.stem + blackbox.BOX, "r+b") as file:
            file.seek(self._backed)
            file.write(bytes(size - self._backed))
        self._backed = size

    def _catch_signals(self) -> None:
        # A handler that is there already is the job's, or that of a runtime such as a JVM.
        is_free = not faulthandler.is_enabled() and not _is_handled(signal.SIGSEGV)
        if is_free or udfs.may_take_faulthandler:
            faulthandler.enable(file := _File(self._stacks))
            self._fault_file = weakref.ref(file)
        # Linux alone lets the coordinator aim it at the control thread, and so interrupt nothing.
        if sys.platform == "linux" and not _is_handled(signal.SIGURG):
            faulthandler.register(signal.SIGURG, self._stacks)
            self.stack_signal = int(signal.SIGURG)


class _File:
    """faulthandler alone keeps this, so it lives until the job enables a handler of its own."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def flush(self) -> None:
        pass


def _create(path: str) -> int:
    with suppress(FileNotFoundError):
        os.unlink(path)  # of an earlier process with this pid
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)


def _is_handled(number: int) -> bool:
    """`signal.getsignal` knows nothing of handlers that native code has set."""
    action = (ctypes.c_void_p * 32)()  # a `struct sigaction`, which begins with the handler
    ctypes.CDLL(None).sigaction(int(number), None, action)
    return bool(action[0])
