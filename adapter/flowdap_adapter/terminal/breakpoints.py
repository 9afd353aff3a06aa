"""The user's breakpoints, numbered as pdb does. DAP sets them a whole file at a time."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flowdap_adapter.coordinator import sources
from flowdap_adapter.dap.connection import Json
from flowdap_adapter.edits.lines import line_map
from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.source import short_path

_SPEC = re.compile(r"(?P<place>.*?)(?:(?:\s+if\b|\s*,)(?P<condition>.*))?", re.DOTALL)
_LINE = re.compile(r"(?:(?P<file>.+):)?(?P<line>[0-9]{1,9})")
_FORMS = "A breakpoint is 'FILE:LINE [if CONDITION]' or 'UDF [if CONDITION]'."
# The adapter words its advice for launch.json.
_ADVICE_ON_LIBRARIES = 'Set "justMyCode": false', "Run with --no-just-my-code"


def split_condition(text: str) -> tuple[str, str | None]:
    spec = _SPEC.fullmatch(text.strip())
    assert spec, "the pattern matches anything"
    condition = spec["condition"] and spec["condition"].strip()
    if condition == "":
        raise Refused("The condition is missing.")
    return spec["place"], condition


class Spec(NamedTuple):
    path: str | None = None
    line: int = 0
    udf: str | None = None
    condition: str | None = None
    watch: Json | None = None
    """The answer to `dataBreakpointInfo`."""

    @classmethod
    def parse(cls, text: str, current_file: str | None) -> "Spec":
        place, condition = split_condition(text)
        if found := _LINE.fullmatch(place):
            return cls(_find(found["file"], current_file), int(found["line"]), None, condition)
        if not place or place.endswith(".py") or re.search(r"[:/]|^if\b", place):
            raise Refused(_FORMS)
        return cls(udf=place, condition=condition)

    @property
    def group(self) -> tuple[str, str | None]:
        """The request that sets it along with its like, and their file."""
        if self.watch:
            return "setDataBreakpoints", None
        return "setBreakpoints" if self.path else "setFunctionBreakpoints", self.path


@dataclass
class Breakpoint:
    number: int
    spec: Spec
    status: Json = field(default_factory=dict)
    """What the adapter last said of it."""
    anchor: tuple[bytes, int] | None = None
    """The file's text when it was set, and its line in that."""

    @property
    def title(self) -> str:
        return f"{'Watch' if self.spec.watch else 'Breakpoint'} {self.number}"

    @property
    def line(self) -> int:
        """In the file as it is now: the adapter may not have noticed the last save yet."""
        if self.anchor and (text := sources.read(self.spec.path or "")) is not None:
            anchor, line = self.anchor
            return line if text == anchor else line_map(anchor, text).nearest(line)
        return int(self.status.get("line", self.spec.line))

    @property
    def is_pending(self) -> bool:
        return not self.status.get("verified")

    @property
    def has_failed(self) -> bool:
        return self.status.get("reason") == "failed"

    @property
    def why_pending(self) -> str:
        return str(self.status.get("message", "")).replace(*_ADVICE_ON_LIBRARIES)

    def __str__(self) -> str:
        place = self.spec.udf or f"{short_path(self.spec.path or '')}:{self.line}"
        condition = f" if {self.spec.condition}" if self.spec.condition else ""
        where = f"on {self.spec.watch['description']}" if self.spec.watch else f"at {place}"
        return f"{self.title} {where}{condition}"

    def to_dap(self) -> Json:
        spec = self.spec
        place: Json = {"name": spec.udf} if spec.udf else {"line": self.line}
        if spec.watch:
            place = {"dataId": spec.watch["dataId"]}
        return place | ({"condition": spec.condition} if spec.condition else {})


class Breakpoints:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._all: list[Breakpoint] = []
        self._last_number = 0

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(self._all)

    def by_id(self, identifier: int | None) -> Breakpoint | None:
        return next((each for each in self if each.status.get("id", 0) == identifier), None)

    def lines_in(self, path: str) -> set[int]:
        real = os.path.realpath(path)
        return {each.line for each in self if each.spec.path == real}

    async def add(self, spec: Spec) -> Breakpoint:
        """Refuses one that can never bind."""
        new = Breakpoint(self._last_number + 1, spec)
        self._all.append(new)
        await self._send(spec.group)
        if new.has_failed:
            await self.remove([new])
            raise Refused(new.why_pending)
        if spec.path and (text := sources.read(spec.path)) is not None:
            new.anchor = text, new.line
        self._last_number = new.number
        return new

    async def remove(self, gone: list[Breakpoint]) -> None:
        self._all = [each for each in self if each not in gone]
        for group in {each.spec.group for each in gone}:
            await self._send(group)

    async def _send(self, group: tuple[str, str | None]) -> None:
        request, path = group
        members = [each for each in self if each.spec.group == group]
        source = {"source": {"path": path}} if path else {}
        wanted = [each.to_dap() for each in members]
        body = await self._link.request(request, breakpoints=wanted, **source)
        for each, status in zip(members, body["breakpoints"], strict=True):
            each.status = status


def _find(file: str | None, current_file: str | None) -> str:
    """Looks in the working directory, and then beside the current file."""
    if not (path := os.path.expanduser(file) if file else current_file):
        raise Refused(_FORMS)
    beside = os.path.join(os.path.dirname(current_file or ""), path)
    is_beside = not os.path.exists(path) and os.path.exists(beside)
    return os.path.realpath(beside if is_beside else path)
