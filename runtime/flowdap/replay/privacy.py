"""What may be said of a value: a summary with its secrets hidden, or its shape alone."""

import re
from collections import UserDict
from collections.abc import Iterable, Iterator, Mapping
from os import environ
from types import FunctionType, ModuleType
from typing import Any

from flowdap.values import Budget, static, summarize
from flowdap.values.static import base_of, first, is_a, type_name
from flowdap.values.summary import LINE_LIMIT
from flowdap.values.tables import table_of

HIDDEN = "<hidden>"

_SECRET = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authorization|cookie|token(?!s|iz)"
    r"|(api|access|private|signing|encryption|ssh)_?key|session_?id|conn(ection)?_?str"
    r"|(?<![a-z])(pass|pwd?|auth|dsn|jwt|ssn|cvv|(auth|access|api)_tokens)(?![a-z])"
)
_URL_PASSWORD = re.compile(r"(?<=://)([^/:@\s]*):[^/@\s]+@")
_WIDTH = 70  # more items than a summary has room for
_DEPTH = 6
_MAX_VISITS = 2_000
_MIN_SECRET_LENGTH = 6


def looks_secret(name: object) -> bool:
    if type(name) is bytes:
        name = name[:200].decode("latin-1")
    if not is_a(name, str):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name[:200])
    return bool(_SECRET.search(words.lower()))


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Censor:
    """Hides values by their names, and the text of those values under any other name."""

    def __init__(self, scopes: Iterable[Mapping[str, object]]) -> None:
        self._budget = Budget(total=0.5, per_value=0.1)
        self._secrets: set[str] = set()
        for scope in scopes:
            for name, value in first(scope.items(), 1_000):
                self._visits = _MAX_VISITS // 10
                self._learn(name, value, _DEPTH)

    def show(self, name: str, value: object) -> str:
        self._visits = _MAX_VISITS
        try:
            shown = self._censored(name, value, _DEPTH)
            return self._scrub(summarize(shown, self._budget))
        except Exception:  # another thread changed it, say
            return f"<{type_name(value)}>"

    def _learn(self, name: object, value: object, depth: int) -> None:
        self._visits -= 1
        if type(value) in (str, bytes):
            text = value.decode("latin-1") if type(value) is bytes else str(value)
            if len(text) >= _MIN_SECRET_LENGTH and looks_secret(name):
                self._secrets.add(text[:LINE_LIMIT])
        elif depth and self._visits > 0 and name != "__builtins__":
            for key, item in _parts(value):
                self._learn(key, item, depth - 1)

    def _scrub(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return _URL_PASSWORD.sub(rf"\1:{HIDDEN}@", text)

    def _censored(self, name: object, value: Any, depth: int) -> object:
        """A value that is safe to summarize. The repr of an object may print any attribute."""
        self._visits -= 1
        if looks_secret(name):
            return _Text(HIDDEN)
        if type(value) is str:  # scrubbed before it is cut short, and a secret with it
            head = value[: 2 * LINE_LIMIT]
            return value if (clean := self._scrub(head)) == head else clean
        if table := table_of(value):
            is_safe = not any(map(looks_secret, self._budget.run(lambda: table.labels(1_000))))
            is_safe &= "object" not in str(getattr(value, "dtype", ""))
            return value if is_safe else _Text(shape(value))
        if not (parts := _parts(value)):
            return value
        if not depth or self._visits < 0:
            return _Text("…")
        items = [self._censored(key, item, depth - 1) for key, item in parts]
        if len(parts) < _WIDTH and all(a is b for a, (_, b) in zip(items, parts, strict=True)):
            return value
        if _mapping(value) is not None:
            return {key: item for (key, _), item in zip(parts, items, strict=True)}
        if base_of(value, static.COLLECTIONS) and not static.fields(value):
            return tuple(items) if is_a(value, tuple) else items
        texts = (summarize(item, self._budget) for item in items)
        fields = ", ".join(f"{key}={text}" for (key, _), text in zip(parts, texts, strict=True))
        return _Text(f"{type_name(value)}({fields})")


def _mapping(value: Any) -> dict[Any, Any] | None:
    if value is environ or type(value) is type(type.__dict__):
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
        if base is tuple and len(items) == 2:  # a header, or an item of a dict
            return [(None, items[0]), (items[0], items[1])]
        return [(None, item) for item in items]
    return list(static.attributes(value, _WIDTH).items())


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
