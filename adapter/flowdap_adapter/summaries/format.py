"""The summary of one run."""

import re
from collections.abc import Sequence
from typing import Literal
from zlib import crc32

from msgspec import Struct

_MOST_WORDS = 16


class Spot(Struct, frozen=True):
    """A line of one text of a file."""

    path: str
    version: str
    line: int


class UdfCount(Struct, frozen=True):
    name: str
    spot: Spot | None
    rows: int
    failures: int
    breaches: int
    seconds: float = 0


class Trouble(Struct, frozen=True):
    """One way in which one line failed, or broke its UDF's contract."""

    sort: Literal["failure", "death", "breach"]
    udf: str
    kind: str
    spot: Spot
    count: int
    explanation: str = ""


class Summary(Struct, frozen=True):
    program: str | None
    pid: int
    """Of the process that writes it."""
    started: float
    has_ended: bool
    paths: Sequence[str]
    """The user's files that the job loaded, its main file first."""
    udfs: Sequence[UdfCount]
    troubles: Sequence[Trouble]
    outlines: dict[str, str]
    """By version, the outline of each text that a spot is in."""


def outline(text: bytes) -> str:
    """Stands in for source, which may spell out rows or secrets, when lines are followed.

    Equal lines have equal outlines, and similar lines similar ones: a letter for each word.
    """
    lines = text.removeprefix(b"\xef\xbb\xbf").splitlines()
    return "\n".join(_outline_line(line.strip()) for line in lines)


def _outline_line(line: bytes) -> str:
    words = re.findall(rb"\w+", line)[:_MOST_WORDS]
    letters = "".join(chr(ord("G") + crc32(word) % 20) for word in words)
    return f"{letters}{crc32(line) & 0xFFFFFF:x}" if line else ""
