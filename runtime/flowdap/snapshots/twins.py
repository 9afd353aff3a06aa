"""Copies that show objects as they arrived, while the live ones stay as the UDF has left them."""

from collections import deque
from collections.abc import Mapping, Sequence
from operator import is_
from typing import Any

from flowdap.snapshots.arrays import ARRAY, TABLE
from flowdap.snapshots.contents import replaced, same, same_layout
from flowdap.snapshots.facets import TUPLE, Entry, native_base


class Twins:
    """An object keeps its twin, so that a view of the twin stays valid from stop to stop."""

    def __init__(self) -> None:
        self._twins: dict[int, Any] = {}
        self._originals: dict[int, tuple[Any, Any]] = {}
        self._shown: set[int] = set()

    def all(self) -> list[Any]:
        return list(self._twins.values())

    def original(self, value: Any) -> Any:
        return self._originals[id(value)][0] if id(value) in self._originals else value

    def shown(self, value: Any) -> Any:
        return self._twins[id(value)] if id(value) in self._shown else value

    def show(self, wanted: Mapping[int, Sequence[Entry]]) -> None:
        """Gives these objects, by id, twins with these contents, which refer to one another."""
        self._shown = set(wanted)
        made: set[int] = set()

        def make(value: Any) -> Any:
            if id(value) in wanted and id(value) not in made:
                made.add(id(value))
                _, facet, contents = wanted[id(value)][0]
                twin = self._twins.get(id(value))
                if facet is TUPLE:
                    members = list(map(make, contents))
                    if twin is None or not all(map(is_, members, facet.read(twin))):
                        twin = tuple.__new__(type(value), members)
                elif twin is None or (facet is ARRAY and not same_layout(twin, contents)):
                    twin = _blank(*wanted[id(value)][0])
                self._twins[id(value)] = twin
                self._originals[id(twin)] = value, twin
            return self.shown(value)

        for entries in wanted.values():
            make(entries[0][0])
        for entries in wanted.values():
            for value, facet, contents in entries:
                twin, contents = self.shown(value), replaced(facet, contents, self.shown)
                if facet.write and not same(facet, facet.read(twin), contents):
                    facet.write(twin, contents)


def _blank(value: Any, facet: object, contents: Any) -> Any:
    """An object of the same type, made without calling its constructor."""
    kind = type(value)
    if facet is TABLE:
        return TABLE.read(contents)
    if facet is ARRAY:
        return contents.copy().view(kind)
    base = native_base(kind)
    if base is frozenset:
        return frozenset.__new__(kind, contents)
    blank = base.__new__(kind)
    if base is deque:
        deque.__init__(blank, (), value.maxlen)
    return blank
