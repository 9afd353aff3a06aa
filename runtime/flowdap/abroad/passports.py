"""Puts a door in what is shipped, ahead of all that needs flowdap.

A class or function of flowdap's brings the whole package along, as nothing could take its place.
Code and stand-ins, which may be pickled for every task, bring only the door: the worker fetches
the package from the coordinator, and if it cannot, it has the user's own function.

A worker that is older than the run, but on this machine, needs only directions to the package.
"""

import json
import zlib
from collections.abc import Callable
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

import flowdap
from flowdap import abroad, engines, hooks, origins, udfs
from flowdap.abroad import package
from flowdap.callables import Function
from flowdap.wire.handshake import Ticket

Reduced = tuple[Any, ...]

_LOAD_DOOR = (
    "(m := __import__('sys').modules).get(name)"
    " or exec(__import__('zlib').decompress(text), vars(new := type(m['sys'])(name)))"
    " or m.setdefault(name, new)"
)
_LOAD_FROM_DISK = (
    "('flowdap' in (m := __import__('sys').modules) or not m['os'].path.exists(path)"
    " or (u := __import__('importlib.util').util)"
    " and (spec := u.spec_from_file_location('flowdap', path))"
    ".loader.exec_module(m.setdefault('flowdap', u.module_from_spec(spec))),"
    " __import__('pkgutil').resolve_name)[1]"
)


class Passport:
    def __init__(self, ticket: Ticket) -> None:
        self.run = ticket.run
        libraries = ticket.libraries or origins.library_folders()
        self._ticket = json.dumps(vars(ticket.replace(libraries=libraries)))

    def land(self, marshalled: bytes, version: str | None, path: str) -> Reduced:
        return self._through("land", marshalled, version, path)

    def stand_in(self, function: Function, make: Function, marks: dict[str, object]) -> Reduced:
        """The worker gets `make(function)`, or else `function` with `marks` as attributes."""
        assert udfs.pickle_by_value is not None
        shipping = udfs.is_shipping.set(False)
        try:
            return self._through("stand_in", function, udfs.pickle_by_value(make), marks)
        finally:
            udfs.is_shipping.reset(shipping)

    def find(self, module: str, name: str) -> Reduced:
        return self._through("find", module, name, with_package=True)

    def _through(self, method: str, *args: object, with_package: bool = False) -> Reduced:
        assert udfs.debugger is not None
        door = _door(self._ticket, udfs.debugger.count_edits(), with_package)
        return _Call(getattr, door, method), args


def issue(ticket: Ticket) -> None:
    give_directions()
    abroad.passport, udfs.late_run = Passport(ticket), ticket.run


@cache
def give_directions() -> None:
    """From now on, what is shipped says where to get flowdap: by a passport, or else on disk."""
    for module in engines.PICKLERS:
        hooks.when_imported(module, _fit)


class _Call:
    """Is unpickled as the result of a call."""

    def __init__(self, function: object, *args: object) -> None:
        self._call = function, args

    def __reduce__(self) -> Reduced:
        return self._call

    def __call__(self) -> None:
        """Pickle takes only what is callable to rebuild an object."""


@lru_cache(maxsize=4)  # a pickle holds each object once
def _door(ticket: str, edits: int, with_package: bool) -> _Call:
    return _Call(_door_class(), ticket, edits, package.packed() if with_package else None)


@cache
def _door_class() -> _Call:
    text = zlib.compress(package.files()["flowdap/abroad/door.py"].encode())
    module = _Call(eval, _LOAD_DOOR, {"name": f"_flowdap_door_{zlib.crc32(text):x}", "text": text})
    return _Call(getattr, module, "Door")


@cache
def _finder_on_disk() -> _Call:
    return _Call(eval, _LOAD_FROM_DISK, {"path": flowdap.__file__})


def _fit(cloudpickle: Any) -> None:
    if pickler := vars(cloudpickle).get("CloudPickler"):
        hooks.around(pickler, "reducer_override", _reduce)


def _reduce(as_usual: Callable[..., object], pickler: object, value: Any) -> object:
    is_named = type(value) is FunctionType or issubclass(type(value), type)
    if is_named and udfs.is_shipping.get():
        module, name = str(value.__module__), value.__qualname__
        if module.startswith("flowdap.") and "<" not in name:
            if abroad.passport:
                return abroad.passport.find(module, name)
            return _finder_on_disk(), (f"{module}:{name}",)
    return as_usual(pickler, value)
