"""What a worker does with the batches that reach it."""

from collections.abc import Hashable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from flowdap import udfs
from flowdap.callables import Function
from flowdap.workflow.encoding import Row
from flowdap.workflow.errors import WorkflowError
from flowdap.workflow.outbox import Outbox

Batches = Iterable[tuple[int, list[Row]]]
"""Lists of rows, each with its port: which of the operator's inputs it came from."""


class Operator(Protocol):
    def run(self, batches: Batches, out: Outbox) -> None:
        """Does one worker's whole share."""


class UserFunction(NamedTuple):
    function: Function
    udf: udfs.Udf

    @property
    def name(self) -> str:
        return self.udf.name

    def gated(self) -> Function:
        return udfs.gated(self.function, self.udf)


@dataclass(frozen=True)
class Map:
    f: UserFunction

    def run(self, batches: Batches, out: Outbox) -> None:
        call = self.f.gated()
        for _, rows in batches:
            udfs.sweep(call, rows, out.append)


@dataclass(frozen=True)
class Filter:
    f: UserFunction

    def run(self, batches: Batches, out: Outbox) -> None:
        call, emit = self.f.gated(), out.append
        for _, rows in batches:
            for row in rows:
                if call(row):
                    emit(row)


@dataclass(frozen=True)
class FlatMap:
    f: UserFunction

    def run(self, batches: Batches, out: Outbox) -> None:
        call, emit_all = self.f.gated(), out.stream
        for _, rows in batches:
            for row in rows:
                emit_all(call(row))


@dataclass(frozen=True)
class MapBatches:
    f: UserFunction
    size: int

    def run(self, batches: Batches, out: Outbox) -> None:
        call = self.f.gated()
        waiting: list[Row] = []
        for _, rows in batches:
            waiting += rows
            while len(waiting) >= self.size:
                out.stream(call(waiting[: self.size]))
                del waiting[: self.size]
        if waiting:
            out.stream(call(waiting))


@dataclass(frozen=True)
class Sink:
    f: UserFunction

    def run(self, batches: Batches, out: Outbox) -> None:
        call = self.f.gated()
        for _, rows in batches:
            for row in rows:
                call(row)


class Union:
    def run(self, batches: Batches, out: Outbox) -> None:
        for _, rows in batches:
            out.extend(rows)


@dataclass(frozen=True)
class KeyBy:
    """Makes the `(key, port, row)` triples that `Join` and `Reduce` take."""

    keys: tuple[UserFunction, ...]
    """One for each port."""

    def run(self, batches: Batches, out: Outbox) -> None:
        gates = {key.name: key.gated() for key in self.keys}
        emit = out.append
        for port, rows in batches:
            name = self.keys[port].name
            call = gates[name]
            for row in rows:
                key = call(row)
                try:
                    hash(key)
                except TypeError as error:
                    raise WorkflowError(f"{name} returned an unusable key: {error}") from None
                emit((key, port, row))


class Join:
    """Pairs each row with those already seen on the other side, so it waits for neither input."""

    def run(self, batches: Batches, out: Outbox) -> None:
        seen: tuple[dict[Hashable, list[Row]], ...] = ({}, {})
        for _, triples in batches:
            for key, side, row in triples:
                seen[side].setdefault(key, []).append(row)
                if matches := seen[1 - side].get(key):
                    out.stream((other, row) if side else (row, other) for other in matches)


@dataclass(frozen=True)
class Reduce:
    f: UserFunction
    initial: object

    def run(self, batches: Batches, out: Outbox) -> None:
        call = self.f.gated()
        totals: dict[Hashable, object] = {}
        for _, triples in batches:
            for key, _, row in triples:
                totals[key] = call(totals[key] if key in totals else deepcopy(self.initial), row)
        out.extend(totals.items())
