"""cloudpickle, and the copies of it inside engines. It pickles code, which may have probes."""

import marshal
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from types import CodeType
from typing import Any

from flowdap import abroad, hooks, udfs
from flowdap.copies import originals
from flowdap.engines import imports

_is_searching = ContextVar("is_searching", default=False)


def hook(module: Any) -> None:
    # Before cloudpickle 3, as in PySpark 3.5, the pickler is in a second module.
    if (pickler_class := vars(module).get("CloudPickler")) is None:
        return
    reducers = pickler_class._dispatch_table
    reduce_as_usual = reducers[CodeType]

    def reduce_code(code: CodeType) -> Any:
        debugger, passport = udfs.debugger, abroad.passport
        assert debugger is not None
        if not udfs.is_shipping.get() or (passport and not debugger.ships(code)):
            return reduce_as_usual(debugger.pristine(code))
        # marshal keeps the file's name, which cloudpickle does not.
        marshalled = _marshal(debugger.pristine(code), code.co_filename, code.co_qualname)
        if passport:
            return passport.land(marshalled, debugger.version_of(code), originals[code.co_filename])
        return land, (marshalled, debugger.version_of(code), udfs.late_run)

    def globals_used_by(extract: Callable[[CodeType], object], code: CodeType) -> object:
        assert udfs.debugger is not None
        return extract(udfs.debugger.pristine(code))

    def dump(original: Callable[..., None], pickler: object, value: object) -> None:
        try:
            original(pickler, value)
        except Exception:
            if udfs.is_shipping.get() and not _is_searching.get():
                _explain(value, module.dumps)
            raise

    reducers[CodeType] = reduce_code
    hooks.around(pickler_class, "dump", dump)
    imports.watch()
    udfs.pickle_by_value = module.dumps
    hooks.around(module, "_extract_code_globals", globals_used_by)


def _explain(value: object, dumps: Callable[[object], bytes]) -> None:
    from flowdap.engines import unpicklable

    assert udfs.debugger is not None
    token = _is_searching.set(True)
    try:
        with udfs.debugger.unobserved(), suppress(Exception):  # the engine's error is to stand
            if text := unpicklable.explain(value, dumps):
                udfs.debugger.notify(text)
    finally:
        _is_searching.reset(token)


def land(marshalled: bytes, version: str | None, run: str | None) -> CodeType:
    udfs.join(run)
    code = unmarshal(marshalled, version, run)
    return code if udfs.debugger is None else udfs.debugger.land(code, version)


@lru_cache(maxsize=4096)  # marshal's bytes vary with reference counts, and engines compare them
def _marshal(code: CodeType, *_what_equality_ignores: str) -> bytes:
    return marshal.dumps(code)


@lru_cache(maxsize=4096)  # engines unpickle a function anew for each task
def unmarshal(marshalled: bytes, version: str | None, run: str | None) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    return code
