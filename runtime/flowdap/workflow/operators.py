"""What a worker does with the batches that reach it."""

from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from flowdap import luggage, udfs
from flowdap.callables import Function
from flowdap.luggage import Carried, States, bare, states_of, with_states
from flowdap.workflow.carrying import (
    Ancestry,
    bypassed,
    packed,
    passed_on,
    unpack,
    unpack_all,
    unpacked,
)
from flowdap.workflow.encoding import Row
from flowdap.workflow.errors import WorkflowError
from flowdap.workflow.outbox import Outbox

_LEFT_OUT: States = {}


def total_without(total: object, _row: Row) -> Carried:
    """What a reduction gives for a row that the debugger skips, whose states go with it."""
    return Carried(total, _LEFT_OUT)


class Work(NamedTuple):
    """One worker's share of an operator."""

    take: Callable[[int, list[Row]], object]
    """Is given each batch with its port: which of the operator's inputs it came from."""
    finish: Callable[[], object] = lambda: None


class Operator(Protocol):
    def start(self, out: Outbox) -> Work: ...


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

    def start(self, out: Outbox) -> Work:
        call = self.f.gated()

        def emit_packed(result: object) -> None:
            out.append(packed(result))

        def take(_port: int, rows: list[Row]) -> None:
            emit = emit_packed if luggage.has_arrived else out.append
            for portion in out.portions(rows):
                udfs.sweep(call, emit, unpacked(portion))

        return Work(take)


@dataclass(frozen=True)
class Filter:
    f: UserFunction

    def start(self, out: Outbox) -> Work:
        call, emit = self.f.gated(), out.append

        def take(_port: int, rows: list[Row]) -> None:
            is_plain = not luggage.has_arrived
            for row in unpacked(rows):
                if kept := call(row):
                    emit(row if kept is True and is_plain else with_states(row, passed_on(kept)))

        return Work(take)


@dataclass(frozen=True)
class FlatMap:
    f: UserFunction

    def start(self, out: Outbox) -> Work:
        call, emit_all = self.f.gated(), out.stream

        def take(_port: int, rows: list[Row]) -> None:
            for row in unpacked(rows):
                emit_all(map(packed, call(row)) if luggage.inbound else call(row))

        return Work(take)


@dataclass(frozen=True)
class MapBatches:
    """It hides which row made which, so the states of its input end here."""

    f: UserFunction
    size: int

    def start(self, out: Outbox) -> Work:
        call = self.f.gated()
        waiting: list[Row] = []

        def take(_port: int, rows: list[Row]) -> None:
            waiting.extend(rows)
            while len(waiting) >= self.size:
                out.stream(call(unpack_all(waiting[: self.size])))
                del waiting[: self.size]

        def finish() -> None:
            if waiting:
                out.stream(call(unpack_all(waiting)))

        return Work(take, finish)


@dataclass(frozen=True)
class Sink:
    f: UserFunction

    def start(self, out: Outbox) -> Work:
        call = self.f.gated()

        def take(_port: int, rows: list[Row]) -> None:
            for row in unpacked(rows):
                call(row)

        return Work(take)


@dataclass(frozen=True)
class Union:
    ancestry: Ancestry

    def start(self, out: Outbox) -> Work:
        def take(port: int, rows: list[Row]) -> None:
            if absent := list(bypassed(self.ancestry))[port]:
                rows = [with_states(bare(row), {**absent, **states_of(row)}) for row in rows]
            out.extend(rows)

        return Work(take)


@dataclass(frozen=True)
class KeyBy:
    """Makes the `(key, port, row)` triples that `Join` and `Reduce` take."""

    keys: tuple[UserFunction, ...]
    """One for each port."""

    def start(self, out: Outbox) -> Work:
        gates = {key.name: key.gated() for key in self.keys}
        emit = out.append

        def take(port: int, rows: list[Row]) -> None:
            name = self.keys[port].name
            call = gates[name]
            for row in unpacked(rows):
                key = call(row)
                if luggage.inbound or type(key) is Carried:
                    key, row = bare(key), with_states(row, passed_on(key))
                try:
                    hash(key)
                except TypeError as error:
                    raise WorkflowError(f"{name} returned an unusable key: {error}") from None
                emit((key, port, row))

        return Work(take)


@dataclass(frozen=True)
class Join:
    """Pairs each row with those already seen on the other side, so it waits for neither input."""

    ancestry: Ancestry

    def start(self, out: Outbox) -> Work:
        seen: tuple[dict[Hashable, list[Row]], ...] = ({}, {})

        def take(_port: int, triples: list[Row]) -> None:
            pair = self._carrying() if luggage.has_arrived else None
            for key, side, row in triples:
                seen[side].setdefault(key, []).append(row)
                if matches := seen[1 - side].get(key):
                    pairs = ((other, row) if side else (row, other) for other in matches)
                    out.stream(map(pair, pairs) if pair else pairs)

        return Work(take)

    def _carrying(self) -> Callable[[tuple[Row, Row]], Row]:
        absent = list(bypassed(self.ancestry))

        def pair(rows: tuple[Row, Row]) -> Row:
            sides = ({**none, **states_of(row)} for none, row in zip(absent, rows, strict=True))
            return with_states(tuple(map(bare, rows)), luggage.combined(*sides))

        return pair


@dataclass(frozen=True)
class Reduce:
    f: UserFunction
    initial: object

    def start(self, out: Outbox) -> Work:
        call = self.f.gated()
        totals: dict[Hashable, object] = {}
        states: dict[Hashable, States] = {}

        def take(_port: int, triples: list[Row]) -> None:
            is_carrying = luggage.has_arrived
            for key, _, row in triples:
                is_new = key not in totals
                before = deepcopy(self.initial) if is_new else totals[key]
                total = call(before, unpack(row) if is_carrying else row)
                if type(total) is Carried and total.states is _LEFT_OUT:
                    total = total.row
                elif is_carrying or states or type(total) is Carried:
                    earlier = [] if is_new else [states.get(key, luggage.NOTHING)]
                    states[key] = luggage.combined(luggage.opened(passed_on(total)), *earlier)
                    total = bare(total)
                totals[key] = total

        def finish() -> None:
            out.extend(with_states(item, states.get(item[0], {})) for item in totals.items())

        return Work(take, finish)


def functions_of(operator: object) -> tuple[UserFunction, ...]:
    if isinstance(operator, KeyBy):
        return operator.keys
    function: UserFunction | None = getattr(operator, "f", None)
    return (function,) if function else ()
