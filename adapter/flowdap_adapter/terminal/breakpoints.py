"""The user's breakpoints, numbered as pdb does. DAP sets them a whole file at a time."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.terminal.link import Link, Refused
from flowdap_adapter.terminal.source import short_path

_SPEC = re.compile(r"(?P<place>.*?)(?:(?:\s+if\b|\s*,)(?P<condition>.*))?", re.DOTALL)
_LINE = re.compile(r"(?:(?P<file>.+):)?(?P<line>[0-9]{1,9})")
_FORMS = "A breakpoint is 'FILE:LINE [if CONDITION]' or 'UDF [if CONDITION]'."
# The adapter words its advice for launch.json.
_ADVICE_ON_LIBRARIES = 'Set "justMyCode": false', "Run with --no-just-my-code"


class Spec(NamedTuple):
    path: str | None = None
    line: int = 0
    udf: str | None = None
    condition: str | None = None

    @classmethod
    def parse(cls, text: str, current_file: str | None) -> "Spec":
        spec = _SPEC.fullmatch(text.strip())
        assert spec, "the pattern matches anything"
        place, condition = spec["place"], spec["condition"] and spec["condition"].strip()
        if condition == "":
            raise Refused("The condition is missing.")
        if found := _LINE.fullmatch(place):
            return cls(_find(found["file"], current_file), int(found["line"]), None, condition)
        if not place or place.endswith(".py") or re.search(r"[:/]|^if\b", place):
            raise Refused(_FORMS)
        return cls(udf=place, condition=condition)

    def to_dap(self) -> Json:
        place: Json = {"name": self.udf} if self.udf else {"line": self.line}
        return place | ({"condition": self.condition} if self.condition else {})


@dataclass
class Breakpoint:
    number: int
    spec: Spec
    status: Json = field(default_factory=dict)
    """What the adapter last said of it."""

    @property
    def line(self) -> int:
        return int(self.status.get("line", self.spec.line))

    @property
    def is_pending(self) -> bool:
        return not self.status.get("verified")

    def __str__(self) -> str:
        place = self.spec.udf or f"{short_path(self.spec.path or '')}:{self.line}"
        condition = f" if {self.spec.condition}" if self.spec.condition else ""
        return f"Breakpoint {self.number} at {place}{condition}"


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
        await self._send(spec.path)
        if new.status.get("reason") == "failed":
            await self.remove([new])
            raise Refused(new.status["message"].replace(*_ADVICE_ON_LIBRARIES))
        self._last_number = new.number
        return new

    async def remove(self, gone: list[Breakpoint]) -> None:
        self._all = [each for each in self if each not in gone]
        for path in {each.spec.path for each in gone}:
            await self._send(path)

    async def _send(self, path: str | None) -> None:
        group = [each for each in self if each.spec.path == path]
        wanted = [each.spec.to_dap() for each in group]
        if path is None:
            body = await self._link.request("setFunctionBreakpoints", breakpoints=wanted)
        else:
            source = {"path": path}
            body = await self._link.request("setBreakpoints", source=source, breakpoints=wanted)
        for each, status in zip(group, body["breakpoints"], strict=True):
            each.status = status


def _find(file: str | None, current_file: str | None) -> str:
    """Looks in the working directory, and then beside the current file."""
    if not (path := os.path.expanduser(file) if file else current_file):
        raise Refused(_FORMS)
    beside = os.path.join(os.path.dirname(current_file or ""), path)
    is_beside = not os.path.exists(path) and os.path.exists(beside)
    return os.path.realpath(beside if is_beside else path)
