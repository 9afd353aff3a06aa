"""Reads a process's black box, while it lives or after. A box that is missing holds nothing."""

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

from flowdap import origins
from flowdap.probes import GENERATED_FILENAME
from flowdap.udfs import Label
from flowdap.wire import blackbox, messages
from flowdap.wire.blackbox import (
    BATCH_AT,
    BRIEFS_BYTES,
    COUNTS_AT,
    LEDGER_AT,
    LEDGER_BYTES,
    LEDGER_HEAD,
    SIZES,
    SIZES_AT,
    SLOT,
)

Frame = tuple[str, int, str]
"""Its path, line and name."""

_THREAD = re.compile(r"(Current t|T)hread 0x([0-9a-f]+)")
_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U([0-9a-f]{8}))")


class Counts(NamedTuple):
    begun: int
    ended: int
    rows_in: int = 0
    rows_out: int = 0
    begun_at_most: int = 0
    """Where it is more than `begun`, the rows up to here run without a count each."""


class Batch(NamedTuple):
    label: Label
    payload: bytes
    counts_before: dict[int, Counts]


class Dump(NamedTuple):
    cause: str | None
    culprit: int | None
    """The ident of the thread that wrote it."""
    stacks: dict[int, list[Frame]]
    """By thread ident: the user's frames above the gate, innermost first."""


class BlackBox:
    def __init__(self, notice: messages.Boxed) -> None:
        self.notice = notice
        self._libraries = tuple(os.path.join(folder, "") for folder in notice.libraries)
        self._box: int | None = None
        """Kept open, as the run's folder is gone by the time that a lasting worker is let go."""
        with suppress(OSError):
            self._box = os.open(notice.stem + blackbox.BOX, os.O_RDONLY)

    @property
    def is_dismissed(self) -> bool:
        return self._read_box(blackbox.DISMISSED_AT, 1) != b"\0"

    @property
    def dumped_bytes(self) -> int:
        return len(self._read_stacks())

    def counts(self, slots: int) -> dict[int, Counts]:
        return _counts(self._read_box(COUNTS_AT, slots * SLOT.size))

    def batch(self) -> Batch | None:
        with suppress(ValueError, TypeError):  # none was kept, or the next is being written
            header = self._read_box(SIZES_AT, SIZES.size).ljust(SIZES.size, b"\0")
            counted, labelled, _ = sizes = SIZES.unpack(header)
            data = self._read_box(BATCH_AT, sum(sizes))
            label = Label(*json.loads(data[counted : counted + labelled]))
            return Batch(label, data[counted + labelled :], _counts(data[:counted]))
        return None

    def unsent_stints(self) -> messages.Stints:
        serial, size = self._ledger_head()
        page = self._read_box(LEDGER_AT, LEDGER_BYTES)
        if len(page) < LEDGER_BYTES or self._ledger_head()[0] != serial:  # it may send meanwhile
            return messages.Stints(serial)
        return messages.Stints(serial, page[LEDGER_HEAD.size :][:size], page[-BRIEFS_BYTES:])

    def _ledger_head(self) -> tuple[int, ...]:
        size = LEDGER_HEAD.size
        return LEDGER_HEAD.unpack(self._read_box(LEDGER_AT, size).ljust(size, b"\0"))

    def last_words(self) -> Dump:
        text = self._read_stacks().decode(errors="replace")
        for heading, cause in (blackbox.FATAL, "{}"), (blackbox.EXITED, "os._exit({})"):
            if heading in text:
                detail, _, stacks = text.partition(heading)[2].partition("\n")
                return self._parse(stacks, cause.format(detail))
        return Dump(None, None, {})

    def dump_from(self, offset: int) -> Dump:
        return self._parse(self._read_stacks(offset).decode(errors="replace"), None)

    def discard(self) -> None:
        if self._box is not None:
            os.close(self._box)
            self._box = None
        for suffix in blackbox.BOX, blackbox.STACKS:
            with suppress(OSError):
                os.unlink(self.notice.stem + suffix)

    def _parse(self, text: str, cause: str | None) -> Dump:
        stacks: dict[int, list[Frame]] = {}
        culprit = None
        frames: list[Frame] | None = None
        for line in text.splitlines():
            if thread := _THREAD.match(line):
                frames = stacks[int(thread[2], 16)] = []
                culprit = culprit if thread[1] == "T" else int(thread[2], 16)
            elif frames is not None and (frame := _FRAME.match(line)):
                path, name = _unescape(frame[1]), _unescape(frame[3])
                if (path, name) == (GENERATED_FILENAME, "gate"):
                    frames = None
                elif origins.is_users(path):
                    path = origins.real_path(path)
                    if not path.startswith(self._libraries):
                        frames.append((path, int(frame[2]), name))
        return Dump(cause, culprit, stacks)

    def _read_box(self, offset: int, size: int) -> bytes:
        return b"" if self._box is None else os.pread(self._box, size, offset)

    def _read_stacks(self, offset: int = 0) -> bytes:
        with suppress(OSError), open(self.notice.stem + blackbox.STACKS, "rb") as file:
            file.seek(offset)
            return file.read()
        return b""


def _counts(data: bytes) -> dict[int, Counts]:
    return {slot: _counts_of(*each) for slot, each in enumerate(SLOT.iter_unpack(data))}


def _counts_of(begun: int, ended: int, rows_in: int, rows_out: int) -> Counts:
    if begun < blackbox.SWEEPING:
        return Counts(begun, ended, rows_in, rows_out)
    return Counts(ended + 1, ended, rows_in, rows_out, begun - blackbox.SWEEPING)


def _unescape(text: str) -> str:
    """faulthandler writes ASCII."""
    return _ESCAPE.sub(lambda match: chr(int(match[1] or match[2] or match[3], 16)), text)
