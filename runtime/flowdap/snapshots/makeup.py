"""Whether reading from a value, or from any part of it, can change it."""

from collections import Counter, OrderedDict, defaultdict, deque
from functools import cached_property
from types import (
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    WrapperDescriptorType,
)

from flowdap.callables import class_attribute
from flowdap.snapshots.facets import ITERATOR, OPAQUE, Entry
from flowdap.snapshots.walk import LIMIT, walk

_CONTAINERS = {dict, list, tuple, set, frozenset, deque, Counter, OrderedDict, defaultdict}
_PLAIN_DESCRIPTORS = FunctionType, MemberDescriptorType, MethodDescriptorType


class Makeup:
    """Each answer is False if the value is too big to look through."""

    def __init__(self, value: object) -> None:
        self._value = value

    @cached_property
    def is_built_in(self) -> bool:
        return self._kinds is not None and self._kinds <= _CONTAINERS

    @cached_property
    def has_plain_items(self) -> bool:
        """A `defaultdict` gains the key that it is asked for."""
        return self.is_built_in and defaultdict not in (self._kinds or ())

    @cached_property
    def is_flat(self) -> bool:
        """What is picked from it cannot change. A slice is a copy."""
        return self._log is not None and all(
            each is self._value and not any(m is each for m in facet.members(contents))
            for each, facet, contents in self._log
        )

    def has_plain_attribute(self, name: str) -> bool:
        return self._kinds is not None and all(_is_plain(kind, name) for kind in self._kinds)

    @cached_property
    def _log(self) -> list[Entry] | None:
        log: list[Entry] = []
        return log if walk([self._value], log, LIMIT) else None

    @cached_property
    def _kinds(self) -> set[type] | None:
        if self._log is None or any(facet in (ITERATOR, OPAQUE) for _, facet, _ in self._log):
            return None
        return {type(each) for each, _, _ in self._log}


def _is_plain(kind: type, name: str) -> bool:
    member = class_attribute(kind, name)
    return (
        class_attribute(kind, "__getattr__") is None
        and type(class_attribute(kind, "__getattribute__")) is WrapperDescriptorType
        and (isinstance(member, _PLAIN_DESCRIPTORS) or not hasattr(type(member), "__get__"))
    )
