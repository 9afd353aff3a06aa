"""How operators pass on the debugger's line states. Until there are any, rows go as they are."""

from collections.abc import Iterable, Iterator, Sequence

from flowdap import luggage, udfs
from flowdap.luggage import Carried, Sealed, States, bare, states_of, with_states
from flowdap.workflow.encoding import Row

Ancestry = Sequence[frozenset[str]]
"""For each of an operator's inputs, the UDFs upstream of it."""


def unpacked(rows: Iterable[Row]) -> Iterable[Row]:
    """The bare rows. While each is in hand, its states are `luggage.inbound`."""
    return map(unpack, rows) if luggage.has_arrived else rows


def unpack(row: Row) -> Row:
    if type(row) is Carried:
        luggage.inbound = row.states
        return row.row
    luggage.inbound = luggage.NOTHING
    return row


def unpack_all(rows: list[Row]) -> list[Row]:
    """For a UDF that takes them as one."""
    if not luggage.has_arrived:
        return rows
    luggage.inbound = luggage.combined(*map(states_of, rows))
    return list(map(bare, rows))


def passed_on(result: object) -> States | Sealed:
    """The states of the row in hand, and those that the UDF has added to its result."""
    added = states_of(result)
    return {**luggage.open_inbound(), **added} if added else luggage.inbound


def packed(result: object) -> Row:
    if type(result) is Carried:
        return with_states(result.row, passed_on(result))
    return Carried(result, luggage.inbound) if luggage.inbound else result


def bypassed(ancestry: Ancestry) -> Iterator[States]:
    """For each input, the terms whose UDF only the other inputs come from."""
    traced = udfs.debugger.traced_udfs() if udfs.debugger else {}
    for own in ancestry:
        others = frozenset[str]().union(*ancestry) - own
        yield {term: luggage.NO_ANCESTOR for term, udf in traced.items() if udf in others}
