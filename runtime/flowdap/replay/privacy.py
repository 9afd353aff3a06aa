"""What may be said of a value: a summary with its secrets hidden, or its shape alone."""

import os
from collections import UserDict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from time import monotonic, thread_time
from types import FrameType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any, Self

from flowdap.cpython import raw_environment
from flowdap.replay import raw_state
from flowdap.replay.secrets import HIDDEN, MAX_TEXT, Secrets, looks_secret
from flowdap.values import Budget, static, summarize
from flowdap.values.static import base_of, first, is_a, type_name
from flowdap.values.summary import LINE_LIMIT
from flowdap.values.tables import table_of

_WIDTH = 70  # more items than a summary has room for
_MAX_NAMES = 1_000
_DEPTH = 6
_MAX_VISITS = 2_000
_SCALARS = (int, float, bool, NoneType)
_PATIENCE = 50
_ENVIRON: type = type(os.environb)  # a job may put a dict in place of `os.environ`

_Variables = tuple[tuple[str | bytes, str | bytes], ...]

_surroundings: dict[str, tuple[float, set[str]]] = {}
"""By file, the secrets in its globals, and until when that will do."""


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Censor:
    """Hides values by their names, and the text of those values under any other name."""

    def __init__(self, scopes: Iterable[Mapping[str, object]]) -> None:
        self._budget = Budget(total=0.5, per_value=0.1)
        self._secrets = Secrets()
        for scope in scopes:
            self.learn(first(scope.items(), _MAX_NAMES))

    @classmethod
    def of_row(cls, row: object) -> Self:
        censor = cls([{"row": row}])
        censor._secrets.spellings |= _secrets_in(_environment(), shortest=1)
        return censor

    @classmethod
    def of_frames(cls, frames: list[FrameType]) -> Self:
        censor = cls(frame.f_locals for frame in frames)
        censor._secrets.spellings |= _secrets_in(_environment(), shortest=8)
        for frame in frames:
            scope, code = frame.f_globals, frame.f_code
            censor.learn((name, scope[name]) for name in code.co_names if name in scope)
            # Searching what the code does not name would be most of the cost of a failure.
            until, spellings = _surroundings.get(code.co_filename, (0, set()))
            if monotonic() >= until:
                start = thread_time()
                spellings = cls([scope])._secrets.spellings
                until = monotonic() + _PATIENCE * (thread_time() - start)
                _surroundings[code.co_filename] = until, spellings
            censor._secrets.spellings |= spellings
        return censor

    def learn(self, variables: Iterable[tuple[object, object]]) -> None:
        for name, value in variables:
            self._visits = _MAX_VISITS // 10
            with suppress(Exception):  # another thread changed it, say
                self._learn(name, value, _DEPTH)

    def message(self, error: BaseException) -> str:
        self.learn([(None, error)])
        arguments = static.arguments_of(error)
        is_plain = all(type(each) in (str, *_SCALARS) for each in arguments)
        method = static.class_attribute(type(error), "__str__")
        is_builtin = method is BaseException.__str__ or method is KeyError.__str__
        if raw_state.overrides(error, "__str__") or (is_builtin and not is_plain):
            return ", ".join(self.show("", each) for each in arguments[:8])
        try:
            text = str(error) if is_builtin else Budget().run(lambda: str(error))
        except BaseException as problem:
            return f"<str() failed: {type_name(problem)}>"
        # Engines put the worker's traceback in front of the part that matters.
        half = MAX_TEXT // 2
        ends = [text] if len(text) <= MAX_TEXT else [text[:half], text[-half:]]
        return " … ".join(map(self._secrets.scrub, ends))

    def show(self, name: str, value: object) -> str:
        self._visits = _MAX_VISITS
        try:
            shown = self._censored(name, value, _DEPTH)
            return self._secrets.scrub(summarize(shown, self._budget))
        except Exception:  # another thread changed it, say
            return f"<{type_name(value)}>"

    def _learn(self, name: object, value: object, depth: int) -> None:
        self._visits -= 1
        if type(value) in _SCALARS:
            return
        if type(value) in static.TEXTS:
            self._secrets.learn(name, _text(value, MAX_TEXT))
        elif depth and self._visits > 0 and not (type(name) is str and name == "__builtins__"):
            is_secret = looks_secret(name)  # and then so is all that it holds
            for key, item in _parts(value) + _far_secrets(value):
                self._learn(name if is_secret else key, item, depth - 1)

    def _censored(self, name: object, value: Any, depth: int) -> object:
        """A value that is safe to summarize. The repr of an object may print any attribute."""
        self._visits -= 1
        if looks_secret(name, value):
            return _Text(HIDDEN)
        if type(value) in _SCALARS:
            return value
        if type(value) in static.TEXTS:  # scrubbed before it is cut short, and a secret with it
            head = _text(value, 2 * LINE_LIMIT)
            if (clean := self._secrets.scrub(head)) == head:
                return value
            return clean if type(value) is str else clean.encode(errors="replace")
        if table := table_of(value):
            is_safe = not any(map(looks_secret, self._budget.run(lambda: table.labels(1_000))))
            is_safe &= "object" not in str(getattr(value, "dtype", ""))
            return value if is_safe else _Text(shape(value))
        has_own_repr = raw_state.overrides(value, "__repr__")  # which may print, or change the job
        if not (parts := _parts(value)):
            if has_own_repr and (base := base_of(value, (str, bytes, int, float))):
                return self._censored(name, base.__getnewargs__(value)[0], depth)
            return _Text(f"{type_name(value)}()") if has_own_repr else value
        if not depth or self._visits < 0:
            return _Text("…")
        items = [self._censored(key, item, depth - 1) for key, item in parts]
        is_same = all(a is b for a, (_, b) in zip(items, parts, strict=True))
        if len(parts) < _WIDTH and is_same and not has_own_repr:
            return value
        if _mapping(value) is not None:
            return {key: item for (key, _), item in zip(parts, items, strict=True)}
        if base_of(value, static.COLLECTIONS) and not static.fields(value):
            return tuple(items) if is_a(value, tuple) else items
        texts = (summarize(item, self._budget) for item in items)
        labels = (f"{key}=" if type(key) is str else "" for key, _ in parts)
        fields = ", ".join(label + text for label, text in zip(labels, texts, strict=True))
        return _Text(f"{type_name(value)}({fields})")


def _environment() -> _Variables:
    stand_in = () if type(os.environ) is _ENVIRON else os.environ.items()
    texts = (each for each in first(stand_in, _MAX_NAMES) if set(map(type, each)) == {str})
    return *raw_environment().items(), *texts


@lru_cache(maxsize=2)
def _secrets_in(environment: _Variables, shortest: int) -> frozenset[str]:
    secrets = Secrets()
    for name, text in environment:
        if len(text) >= shortest:
            secrets.learn(os.fsdecode(name), os.fsdecode(text[:MAX_TEXT]))
    return frozenset(secrets.spellings)


def _text(value: Any, limit: int) -> str:
    return value[:limit] if type(value) is str else str(value[:limit], errors="replace")


def _far_secrets(value: Any) -> list[tuple[object, object]]:
    """Those of a wide row or a pandas row, which no summary shows but a message may quote."""
    entries: list[tuple[object, object]] = []
    if is_a(value, dict):
        entries = first(dict.items(value), _MAX_NAMES)[_WIDTH:]
    elif is_a(value, tuple):
        entries = list(static.fields(value)[_WIDTH:])
    elif type_name(value) == "Series" and table_of(value):
        entries = first(value.items(), _MAX_NAMES)
    return [(key, item) for key, item in entries if type(key) is str and looks_secret(key, item)]


def _mapping(value: Any) -> dict[Any, Any] | None:
    if type(value) in (_ENVIRON, type(type.__dict__)):
        return dict(first(value.items(), _WIDTH))
    value = value.data if is_a(value, UserDict) else value
    return value if is_a(value, dict) else None


def _parts(value: Any) -> list[tuple[object, object]]:
    """The first things inside a value, each with its name or None."""
    if base_of(value, (type, ModuleType, FunctionType)) or table_of(value):
        return []
    if (mapping := _mapping(value)) is not None:
        return first(dict.items(mapping), _WIDTH)
    if fields := static.fields(value):
        return list(fields[:_WIDTH])
    if base := base_of(value, static.COLLECTIONS):
        items = first(base.__iter__(value), _WIDTH)
        if base in (tuple, list) and len(items) == 2:  # a header, or an item of a dict
            return [(None, items[0]), (items[0], items[1])]
        return [(None, item) for item in items]
    if type(value) is MethodType:
        return [("of", value.__self__), (None, value.__func__)]
    parts: list[tuple[object, object]] = []
    if is_a(value, BaseException):
        parts += ((None, each) for each in static.arguments_of(value))
    elif type(value) is partial:
        parts += [*((None, each) for each in (value.func, *value.args)), *value.keywords.items()]
    return [*parts, *static.attributes(value, _WIDTH).items()][:_WIDTH]


def shape(value: Any, known_keys: frozenset[str] = frozenset(), depth: int = 2) -> str:
    """Types and sizes, fit for a log. A key may be data, unless the code itself spells it out."""
    name = type_name(value)

    def spell(parts: Iterable[tuple[str, object]]) -> Iterator[str]:
        for label, item in first(parts, 8):
            yield label + shape(item, known_keys, depth - 1)

    if value is None:
        return "None"
    if table := table_of(value):
        return f"{name}[{table.length()}]"
    if not (base := base_of(value, static.COLLECTIONS)):
        return name
    size = base.__len__(value)
    if depth and is_a(value, dict):
        entries = first(dict.items(value), 1_000)
        shown = list(spell((f"{k}: ", v) for k, v in entries if type(k) is str and k in known_keys))
    elif depth and base is tuple:
        shown = list(spell(("", item) for item in tuple.__iter__(value)))
    else:
        shown = []
    if not shown:
        return f"{name}[{size}]"
    more = [f"+{size - len(shown)} more"] if size > len(shown) else []
    return f"{name}({', '.join(shown + more)})"
