"""Which types are known to run none of the user's code, and which cannot change."""

from collections import namedtuple
from collections.abc import Callable
from functools import cache
from types import MemberDescriptorType, NoneType

from flowdap.callables import class_attribute
from flowdap.probes.usage import Access

SCALARS = frozenset({NoneType, bool, int, float, complex, str, bytes})

_VALUE_TYPES = frozenset({"datetime.date", "datetime.datetime", "decimal.Decimal"})
_FIELD_OF_A_NAMED_TUPLE = type(vars(namedtuple("Sample", "field"))["field"])


class Verdicts(dict[type, bool]):
    """A predicate on types, which costs one dictionary look-up once it has met a type."""

    def __init__(self, judge: Callable[[type], bool]) -> None:
        self._judge = judge

    def __missing__(self, kind: type) -> bool:
        verdict = self[kind] = self._judge(kind)
        return verdict


INERT = Verdicts(
    lambda kind: kind in SCALARS or f"{kind.__module__}.{kind.__name__}" in _VALUE_TYPES
)
"""Values that cannot change, and through which no other object can be reached."""

PLAINLY_WRITABLE = Verdicts(
    lambda kind: all(
        class_attribute(kind, name) is getattr(object, name)
        for name in ("__setattr__", "__delattr__")
    )
)


def is_flat(value: object) -> bool:
    """Whether no mutable object can be reached through the value, but for a list itself."""
    if type(value) in (list, tuple):
        return SCALARS.issuperset(map(type, value))  # type: ignore[call-overload]
    return INERT[type(value)]


@cache
def supporting(access: Access, *, mutable: bool) -> Verdicts:
    """The types on which `access` merely picks a member."""

    def judge(kind: type) -> bool:
        if access.kind == "get":
            return mutable and kind is dict
        if access.kind == "item":
            if issubclass(kind, tuple):
                return class_attribute(kind, "__getitem__") is tuple.__getitem__
            return kind in (str, bytes) or (mutable and kind is dict)
        member = class_attribute(kind, str(access.key))
        if issubclass(kind, tuple):
            plain = class_attribute(kind, "__getattribute__") is tuple.__getattribute__
            return plain and isinstance(member, _FIELD_OF_A_NAMED_TUPLE)
        return mutable and _is_plain_record(kind) and _is_plain_field(member)

    return Verdicts(judge)


def _is_plain_record(kind: type) -> bool:
    return (
        class_attribute(kind, "__getattribute__") is object.__getattribute__
        and class_attribute(kind, "__getattr__") is None
    )


def _is_plain_field(member: object) -> bool:
    return isinstance(member, MemberDescriptorType) or not hasattr(type(member), "__get__")
