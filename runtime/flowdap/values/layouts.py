"""The reprs of well-known types, spelled out piece by piece so that a reader can stop early.

A layout is chosen by the `__repr__` that a value would run, so subclasses come for free.
reprlib cannot do this: it sorts whole dicts and sets, and knows no subclasses.
"""

import sys
from array import array
from collections import Counter, OrderedDict, UserDict, UserList, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, NoneType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

from flowdap.values import static
from flowdap.values.static import COLLECTIONS, DICT_VIEWS, TEXTS, base_of, first, type_name

_ORDERED_DICT_SHOWS_PAIRS = sys.version_info < (3, 12)
_MAX_INT_BITS = 14_000  # conversion takes quadratic time, and Python refuses 4,300 digits
_HUGE = 100_000


class Nested(NamedTuple):
    """Stands for the repr of another value."""

    value: object


class UserCode(NamedTuple):
    """Warns that the pieces after it run code of this type."""

    type_name: str


Pieces: TypeAlias = Iterator[str | Nested | UserCode]


class Layout(NamedTuple):
    spell: Callable[[Any, int], Pieces]  # given the value, and how many characters are wanted
    cycle: str = "..."  # what stands for the value inside itself


def layout_of(value: object) -> Layout | None:
    method = static.class_attribute(type(value), "__repr__")
    if layout := _BY_REPR.get(id(method)):
        return layout
    if type(method) is FunctionType:
        if method.__code__.co_qualname == "namedtuple.<locals>.__repr__" and static.fields(value):
            return Layout(_named_tuple)
        if method.__code__.co_qualname == "Row.__repr__" and _is_spark_row(value):
            return Layout(_spark_row)
        if _is_generated_by_dataclass(method):
            return Layout(_dataclass)
    # Its own repr would likely visit every item in one C call, which nothing can interrupt.
    if (base := base_of(value, COLLECTIONS + TEXTS)) and base.__len__(value) > _HUGE:
        return Layout(_as_its_base)
    return None


def _is_spark_row(value: object) -> bool:
    return "__fields__" in static.instance_dict(value) and bool(static.fields(value))


def _is_generated_by_dataclass(method: FunctionType) -> bool:
    inner = method.__dict__.get("__wrapped__")
    return type(inner) is FunctionType and inner.__code__.co_qualname.startswith("__create_fn__")


def _items(opening: str, items: Iterable[object], closing: str, room: int) -> Pieces:
    yield opening
    for position, item in enumerate(first(items, room)):
        if position:
            yield ", "
        yield Nested(item)
    yield closing


def _entries(opening: str, entries: Iterable[Any], closing: str, room: int) -> Pieces:
    yield opening
    for position, (key, item) in enumerate(first(entries, room)):
        if position:
            yield ", "
        yield from (Nested(key), ": ", Nested(item))
    yield closing


def _record(name: str, fields: Iterable[tuple[str, object]]) -> Pieces:
    yield f"{name}("
    for position, (field, item) in enumerate(fields):
        yield f", {field}=" if position else f"{field}="
        yield Nested(item)
    yield ")"


def _scalar(value: object, room: int) -> Pieces:
    yield repr(value)


def _int(value: int, room: int) -> Pieces:
    bits = int.bit_length(value)
    yield repr(value) if bits <= _MAX_INT_BITS else f"<{type_name(value)} of {bits:,} bits>"


def _text(value: object, room: int) -> Pieces:
    base = base_of(value, TEXTS)
    yield repr(value if base.__len__(value) <= room else base.__getitem__(value, slice(room)))


def _array(value: Any, room: int) -> Pieces:
    yield repr(value if array.__len__(value) <= room else array.__getitem__(value, slice(room)))


def _list(value: Any, room: int) -> Pieces:
    return _items("[", list.__iter__(value), "]", room)


def _tuple(value: Any, room: int) -> Pieces:
    return _items("(", tuple.__iter__(value), ",)" if tuple.__len__(value) == 1 else ")", room)


def _dict(value: Any, room: int) -> Pieces:
    return _entries("{", dict.items(value), "}", room)


def _set(value: Any, room: int) -> Pieces:
    base = base_of(value, (set, frozenset))
    if not base.__len__(value):
        return iter([f"{type_name(value)}()"])
    if type(value) is set:
        return _items("{", value, "}", room)
    return _items(f"{type_name(value)}({{", base.__iter__(value), "})", room)


def _deque(value: Any, room: int) -> Pieces:
    maxlen = deque.__dict__["maxlen"].__get__(value)
    closing = "])" if maxlen is None else f"], maxlen={maxlen})"
    return _items(f"{type_name(value)}([", deque.__iter__(value), closing, room)


def _dict_view(value: Any, room: int) -> Pieces:
    if type(value) not in DICT_VIEWS:  # an OrderedDict's
        yield UserCode(type_name(value))
    yield from _items(f"{type_name(value)}([", value, "])", room)


def _defaultdict(value: Any, room: int) -> Pieces:
    yield f"{type_name(value)}("
    yield Nested(defaultdict.__dict__["default_factory"].__get__(value))
    yield from _entries(", {", dict.items(value), "})", room)


def _ordered_dict(value: Any, room: int) -> Pieces:
    name = type_name(value)
    yield UserCode(name)  # walking one hashes its keys
    if not dict.__len__(value):
        yield f"{name}()"
    elif _ORDERED_DICT_SHOWS_PAIRS:
        yield from _items(f"{name}([", OrderedDict.items(value), "])", room)
    else:
        yield from _entries(f"{name}({{", OrderedDict.items(value), "})", room)


def _counter(value: Any, room: int) -> Pieces:
    name, size = type_name(value), dict.__len__(value)
    if not size:
        yield f"{name}()"
    elif size > _HUGE:  # too many to rank
        yield from _entries(f"{name}({{", dict.items(value), "})", room)
    else:
        yield UserCode(name)
        try:
            ranked = value.most_common(room)
        except TypeError:
            ranked = dict.items(value)
        yield from _entries(f"{name}({{", ranked, "})", room)


def _wrapper(value: Any, room: int) -> Pieces:
    yield UserCode(type_name(value))
    yield Nested(value.data)


def _exception(value: Any, room: int) -> Pieces:
    return _items(f"{type_name(value)}(", static.arguments_of(value), ")", room)


def _namespace(value: Any, room: int) -> Pieces:
    name = "namespace" if type(value) is SimpleNamespace else type_name(value)
    entries = first(static.instance_dict(value).items(), room)
    return _record(name, (entry for entry in entries if type(entry[0]) is str))


def _named_tuple(value: Any, room: int) -> Pieces:
    return _record(type_name(value), static.fields(value))


def _spark_row(value: Any, room: int) -> Pieces:
    return _record("Row", static.fields(value))


def _dataclass(value: Any, room: int) -> Pieces:
    import dataclasses  # slow to import, unless the job has one

    yield UserCode(type_name(value))  # a field may be a descriptor
    # A subclass declared with `repr=False` shows only the fields of the repr that it inherits.
    owner = next(each for each in type(value).__mro__ if "__repr__" in vars(each))
    names = [field.name for field in dataclasses.fields(owner) if field.repr]
    yield from _record(type(value).__qualname__, ((name, getattr(value, name)) for name in names))


def _as_its_base(value: Any, room: int) -> Pieces:
    yield f"{type_name(value)}: "
    yield from _BY_REPR[id(base_of(value, COLLECTIONS + TEXTS).__repr__)].spell(value, room)


_SCALARS = (NoneType, bool, float, complex, range, object, type, FunctionType, BuiltinFunctionType)
_BY_TYPE: dict[type, Layout] = {
    **dict.fromkeys(_SCALARS, Layout(_scalar)),
    **dict.fromkeys(TEXTS, Layout(_text)),
    **dict.fromkeys(DICT_VIEWS, Layout(_dict_view)),
    int: Layout(_int),
    array: Layout(_array),
    list: Layout(_list, "[...]"),
    tuple: Layout(_tuple, "(...)"),
    dict: Layout(_dict, "{...}"),
    set: Layout(_set, "set(...)"),
    frozenset: Layout(_set, "frozenset(...)"),
    deque: Layout(_deque, "[...]"),
    defaultdict: Layout(_defaultdict, "{...}"),
    OrderedDict: Layout(_ordered_dict),
    Counter: Layout(_counter),
    UserDict: Layout(_wrapper, "{...}"),
    UserList: Layout(_wrapper, "[...]"),
    BaseException: Layout(_exception),
    SimpleNamespace: Layout(_namespace, "namespace(...)"),
}
# By identity, because hashing whatever a class has for a `__repr__` could run its code.
_BY_REPR = {id(static.class_attribute(cls, "__repr__")): each for cls, each in _BY_TYPE.items()}
