"""How to copy out, and put back, what an object holds, without running any of its class's code.

An object may have several facets: a subclass of `list` has its items, a `__dict__` and slots.
"""

import gc
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from operator import call
from types import (
    BuiltinFunctionType,
    GeneratorType,
    GetSetDescriptorType,
    MemberDescriptorType,
    SimpleNamespace,
)
from typing import Any

from flowdap.cpython import DISALLOWS_INSTANCES, HEAP_TYPE, IMMUTABLE_TYPE

BYTES_PER_MEMBER = 256
"""Copying this many bytes takes about as long as looking at one member."""


class Facet:
    __slots__ = ("members", "read", "weigh", "write")

    def __init__(
        self,
        read: Callable[[Any], Any],
        write: Callable[[Any, Any], object] | None = None,
        weigh: Callable[[Any], int] = lambda value: 1,
        members: Callable[[Any], Sequence[object]] = gc.get_referents,
    ) -> None:
        self.read = read
        """From an object to its contents, which are never changed afterwards."""
        self.write = write
        self.weigh = weigh
        """What reading the object would cost, in members."""
        self.members = members
        """The objects in some contents. The default leaves out a dict's keys if all are `str`."""


Entry = tuple[Any, Facet, Any]
"""An object, one of its facets, and the contents of that."""


class CountsDraws:
    """An iterator of ours."""

    __slots__ = ("drawn", "has_failed")
    drawn: int
    has_failed: bool
    """Some draw has raised, which may have used an item up."""


def _container(base: Any, read: Callable[[Any], Any], fill: Callable[[Any, Any], None]) -> Facet:
    def write(value: object, contents: object) -> None:
        # No bytecode runs between the two, so a thread that only reads never finds it empty.
        deque(map(call, (partial(base.clear, value), partial(fill, value, contents))))

    return Facet(read, write, base.__len__)


def _fill_in_order(value: Any, contents: dict[object, object]) -> None:
    for key, member in contents.items():
        OrderedDict.__setitem__(value, key, member)


def _read_dict(value: Any) -> dict[object, object]:
    # `dict.copy` honours a subclass's `__iter__`.
    return value.copy() if type(value) is dict else dict(dict.items(value))


def _position(iterator: Any) -> object:
    """Something that differs once the iterator has been drawn from. None if there is no telling."""
    kind = type(iterator)
    if kind is GeneratorType:
        started = iterator.gi_suspended or iterator.gi_running or iterator.gi_frame is None
        return None if started else "unstarted"
    if issubclass(kind, CountsDraws):
        return iterator.drawn, iterator.has_failed
    return iterator.__length_hint__() if kind in _COUNTING_ITERATORS else None


def _no_members(contents: object) -> tuple[()]:
    return ()


DICT = _container(dict, _read_dict, dict.update)
LIST = _container(list, list.copy, list.extend)
TUPLE = Facet(lambda value: list(tuple.__iter__(value)), weigh=tuple.__len__)
ITERATOR = Facet(_position, members=_no_members)
OPAQUE = Facet(lambda value: None, members=_no_members)

_COUNTING_ITERATORS = frozenset(type(iter(each)) for each in ([0], (0,), range(0), {0: 0}, {0}))
_BUILT_IN: dict[type, tuple[Facet, ...]] = {
    object: (),
    SimpleNamespace: (),
    dict: (DICT,),
    defaultdict: (DICT,),
    OrderedDict: (_container(OrderedDict, lambda d: dict(OrderedDict.items(d)), _fill_in_order),),
    list: (LIST,),
    tuple: (TUPLE,),
    deque: (_container(deque, lambda value: list(deque.__iter__(value)), deque.extend),),
    set: (_container(set, set, set.update),),
    frozenset: (Facet(set, weigh=frozenset.__len__),),
    bytearray: (
        Facet(
            bytearray.copy,
            lambda value, contents: bytearray.__setitem__(value, slice(None), contents),
            lambda value: bytearray.__len__(value) // BYTES_PER_MEMBER,
        ),
    ),
}

# By top-level package and name, since modules move and none of them should be imported for this.
_UNCHANGING = {
    "builtins": "NoneType NotImplementedType builtin_function_or_method bytes code complex "
    "ellipsis float function int method method_descriptor module range slice str type",
    "datetime": "date time timedelta tzinfo",
    "decimal": "Decimal",
    "enum": "Enum",
    "fractions": "Fraction",
    "functools": "partial",
    "ipaddress": "_IPAddressBase",
    "numpy": "bool bool_ datetime64 dtype number ufunc",
    "pandas": "BaseOffset ExtensionDtype Index Interval NAType Period",
    "pathlib": "PurePath",
    "pyarrow": "Array Buffer ChunkedArray DataType Field RecordBatch Scalar Schema Table",
    "re": "Match Pattern",
    "shapely": "BaseGeometry",
    "time": "struct_time",
    "uuid": "UUID",
}
# Ways to reach the world outside the row. What a call does through them is a side effect.
_SHARED = {
    "_asyncio": "Future",
    "_queue": "SimpleQueue",
    "_socket": "socket",
    "_thread": "RLock _local lock",
    "asyncio": "AbstractEventLoop Barrier Condition Event Lock Queue Semaphore",
    "botocore": "BaseClient",
    "concurrent": "Executor Future",
    "http": "HTTPConnection",
    "httpx": "BaseClient",
    "logging": "Handler Logger LoggerAdapter",
    "multiprocessing": "Barrier BaseProxy Condition Event Pool Queue SemLock SimpleQueue "
    "SynchronizedBase _ConnectionBase",
    "psycopg": "BaseConnection",
    "psycopg2": "connection",
    "py4j": "JavaObject",
    "pymongo": "Collection Database MongoClient",
    "pyspark": "SparkConnectClient SparkContext SparkSession",
    "pymysql": "Connection",
    "queue": "Queue",
    "redis": "Redis",
    "requests": "Session",
    "sqlalchemy": "Connection Engine Session",
    "sqlite3": "Connection",
    "threading": "Barrier Condition Event Semaphore Thread _RLock",
    "tqdm": "tqdm",
    "urllib3": "ConnectionPool PoolManager",
}


def _facets_of(kind: type) -> tuple[Facet, ...]:
    """Empty for values that cannot change, or that are no part of a row's data."""
    bases = {(str(b.__module__).partition(".")[0], b.__name__): b for b in kind.__mro__}
    for table in _UNCHANGING, _SHARED:
        if any(name in table.get(package, "").split() for package, name in bases):
            return ()
    if any("__next__" in vars(base) or "__anext__" in vars(base) for base in kind.__mro__):
        return (ITERATOR,)
    if ("pyspark", "Row") in bases:
        return (TUPLE,)
    if ("pandas", "NDFrame") in bases:
        from flowdap.snapshots.arrays import TABLE

        return (TABLE,)
    native = native_base(kind)
    if native is bases.get(("numpy", "ndarray")):
        from flowdap.snapshots.arrays import ARRAY

        return ARRAY, *_fields(kind)
    return (*_BUILT_IN[native], *_fields(kind)) if native in _BUILT_IN else (OPAQUE,)


facets_of: Callable[[type], tuple[Facet, ...]] = cache(_facets_of)


def native_base(kind: type) -> Any:
    """The nearest base that keeps state where only its own C code can see it, or `object`."""
    for base in kind.__mro__:
        flags = base.__flags__ & (DISALLOWS_INSTANCES | IMMUTABLE_TYPE | HEAP_TYPE)
        is_native = flags != HEAP_TYPE or type(vars(base).get("__new__")) is BuiltinFunctionType
        if is_native and base.__basicsize__ > object.__basicsize__:
            return base
    return object


def _fields(kind: type) -> list[Facet]:
    facets = []
    dicts = [vars(base)["__dict__"] for base in kind.__mro__ if "__dict__" in vars(base)]
    if dicts and type(dicts[-1]) not in (GetSetDescriptorType, MemberDescriptorType):
        return [OPAQUE]
    if dicts:
        facets.append(_attributes(dicts[-1].__get__))
    slots = [
        member
        for base in kind.__mro__
        if "__slots__" in vars(base) or base is defaultdict
        for member in vars(base).values()
        if type(member) is MemberDescriptorType and member.__objclass__ is base
    ]
    return [*facets, _slots(slots)] if slots else facets


def _attributes(dict_of: Callable[[object], dict[str, object]]) -> Facet:
    def write(value: object, contents: dict[str, object]) -> None:
        dict.clear(dict_of(value))
        dict.update(dict_of(value), contents)

    return Facet(lambda value: _read_dict(dict_of(value)), write)


def _slots(slots: list[MemberDescriptorType]) -> Facet:
    def read(value: object) -> dict[int, object]:
        contents = {}
        for index, slot in enumerate(slots):
            try:  # noqa: SIM105 - `suppress` would cost more than all the rest
                contents[index] = slot.__get__(value)
            except AttributeError:
                pass
        return contents

    def write(value: object, contents: dict[int, object]) -> None:
        for index, slot in enumerate(slots):
            if index in contents:
                slot.__set__(value, contents[index])
            else:
                with suppress(AttributeError):
                    slot.__delete__(value)

    return Facet(read, write)
