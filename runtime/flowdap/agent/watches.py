"""Data breakpoints: probes that stop when a local, or an attribute of the operator, has changed."""

from __future__ import annotations

import threading
from collections import deque
from types import CodeType, FrameType
from typing import Any

from flowdap import cpython, origins
from flowdap.agent import calls
from flowdap.agent.armed import Armed, Reactor
from flowdap.copies import originals
from flowdap.probes import AFTER_CHANGES, ENTRY, expressions, kinds
from flowdap.probes.probe import Probe
from flowdap.wire.messages import Breakpoint, Watch

MAX_COMPARED_ITEMS = 10_000
"""At all depths together. In a container beyond that, only a change of length is noticed."""
_MAX_DEPTH = 8
_MUTABLE = dict, list, set, deque
_MAX_REMEMBERED = 1_000

_UNSET: Any = type("Unset", (), {"__repr__": lambda _: "<unset>"})()


class _Sighting:
    """A value, and enough of what was in it to tell later whether it has changed."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._outline: list[object] = []
        self._allowance = MAX_COMPARED_ITEMS
        self.as_it_was = self._copy(value, _MAX_DEPTH)

    def is_like(self, other: _Sighting) -> bool:
        mine, theirs = self._outline, other._outline
        return len(mine) == len(theirs) and all(map(_same, mine, theirs))

    def _copy(self, value: Any, depth: int) -> object:
        kind = type(value)
        if not depth or not (kind is tuple or issubclass(kind, _MUTABLE)):
            self._outline.append(value)
            return value
        base: Any = next((each for each in _MUTABLE if issubclass(kind, each)), tuple)
        length = base.__len__(value)
        self._outline += kind, length
        if length > self._allowance:
            return _Uncopied(kind.__name__, length)
        self._allowance -= length
        # Another thread may change it meanwhile, so each is read in one step.
        if base is not dict:
            return base([self._copy(each, depth - 1) for each in list(base.__iter__(value))])
        copy = dict.copy(value)
        for key, item in list(copy.items()):
            self._outline.append(key)
            if (copied := self._copy(item, depth - 1)) is not item:
                copy[key] = copied
        return copy


class _Uncopied:
    def __init__(self, kind: str, length: int) -> None:
        self._kind, self._length = kind, length

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<{self._kind} of {self._length:,} items>"


class Watcher(Armed):
    def __init__(self, spec: Breakpoint, watch: Watch, reactor: Reactor) -> None:
        super().__init__(spec, AFTER_CHANGES, reactor)
        self.condition = None  # it is evaluated after a change, not on the way to every look
        self.variable = watch.name
        self.baseline = _Baseline(self)
        self._watch = watch
        self._seen: dict[int, _Sighting] = {}
        self._change = threading.local()

    @property
    def reason(self) -> str:
        return "data breakpoint"

    def concerns(self, code: CodeType) -> bool:
        name, owner, path = self._watch
        if path is None:
            return name in code.co_names and origins.is_users(code.co_filename)
        in_owner = code.co_qualname == owner and originals[code.co_filename] == path
        return in_owner and name in expressions.local_names(code)

    def fire(self, frame: FrameType) -> None:
        self.check(frame)

    def holds(self, frame: FrameType, **extras: object) -> bool:
        old, new = self.look(frame)
        if old is None or new is None or old.is_like(new):
            return False
        self._change.values = old.as_it_was, new.as_it_was
        return super().holds(frame, old=old.as_it_was, new=new.value)

    def describe_hit(self) -> str:
        from flowdap import values

        old, new = (values.summarize(each, values.Budget()) for each in self._change.values)
        name = self.variable if self._watch.path else f"self.{self.variable}"
        return f"{name} changed from {old} to {new}"

    def look(self, frame: FrameType) -> tuple[_Sighting | None, _Sighting | None]:
        """The last sighting, and a new one."""
        holder: object = frame
        if self._watch.path:
            value = frame.f_locals.get(self.variable, _UNSET)
        else:
            from flowdap.values import static

            call = calls.find_call(cpython.stack(frame))
            if call is None or call.route.udf.name != self._watch.owner:
                return None, None
            holder = call.route.anatomy.operator
            value = static.attributes(holder, MAX_COMPARED_ITEMS).get(self.variable, _UNSET)
        old, new = self._seen.pop(id(holder), None), _Sighting(value)
        self._seen[id(holder)] = new
        if len(self._seen) > _MAX_REMEMBERED:
            self._seen.pop(next(iter(self._seen)), None)
        return old, new


class _Baseline(Probe):
    """Takes the first look, as a function begins."""

    line = ENTRY
    condition = None

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def fire(self, frame: FrameType) -> None:
        if self._watcher.is_current:
            self._watcher.look(frame)


def _same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) and kinds.INERT[type(one)] and one == other)
