"""Large objects that come to a UDF call after call, such as a lookup table. They are no rows."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any
from weakref import ref

from flowdap.snapshots.walk import SMALL_LIMIT, walk

_MAX_MARKS = 256
_MAX_KNOWN = 32
_SAMPLE = 8


class Regulars:
    """An id proves nothing, as the next row often gets that of the last one.

    So an object that seems to have come twice is held, weakly if it can be, and counts from its
    next call on. Until then nothing is held, and rows die with their call.
    """

    def __init__(self) -> None:
        self.known: dict[int, object] = {}
        """By id, the object or a weak reference to it."""
        self._marks: dict[int, object] = {}

    def meet(self, values: Iterable[object]) -> None:
        """Once for each call, after its input has been saved."""
        self._release()
        if len(self._marks) > _MAX_MARKS:
            self._marks = {}
        for identity, value in {id(each): each for each in values}.items():
            before, mark = self._marks.get(identity), _mark(value)
            self._marks[identity] = mark
            has_come = before is mark or (type(mark) is tuple and before == mark)
            if has_come and identity not in self.known and not walk([value], [], SMALL_LIMIT):
                self._hold(value)

    def forget(self, identities: set[int]) -> None:
        for table in self.known, self._marks:
            for identity in identities.intersection(list(table)):
                table.pop(identity, None)

    def _hold(self, value: object) -> None:
        known, identity = self.known, id(value)
        try:
            known[identity] = ref(value, lambda _: known.pop(identity, None))
        except TypeError:
            known[identity] = value
        for oldest in list(known)[:-_MAX_KNOWN]:
            known.pop(oldest, None)

    def _release(self) -> None:
        """Lets go of what the job has let go of."""
        for identity in list(self.known):
            with suppress(KeyError):
                # Ours, and the argument.
                if (
                    type(self.known[identity]) is not ref
                    and sys.getrefcount(self.known[identity]) <= 2
                ):
                    del self.known[identity]
                    del self._marks[identity]


def _mark(value: Any) -> object:
    """The same each time for one object, and seldom for another at its address."""
    with suppress(TypeError):
        return ref(value)  # the very same reference, for as long as the object lives
    kind = type(value)
    members = value.values() if kind is dict else value if kind in (list, tuple) else ()
    try:
        return id(kind), *map(id, islice(members, _SAMPLE))
    except RuntimeError:  # another thread has resized it
        return object()
