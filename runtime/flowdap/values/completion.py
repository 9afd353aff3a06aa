"""Completes names, attributes and keys by following the text through values, never running it."""

import builtins
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from keyword import kwlist
from types import MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

from flowdap.values import static
from flowdap.values.budget import Budget
from flowdap.values.static import MISSING, base_of, is_a
from flowdap.values.tables import table_of

MAX_COMPLETIONS = 500
_MAX_SCANNED = 100_000  # keys or attributes of one value
_MAX_PATH = 500  # characters

# Left uncompiled, so that a worker that never stops does not pay for them.
_NAME = r"[^\W\d]\w*"
_STRING = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_STEP = rf"\.({_NAME}) | \[\s*({_STRING} | -?\d+ | {_NAME})\s*\]"
_START = r"""(?<![\w.)\]'"])"""  # not the tail of something that only running it could tell
_PATH = rf"{_START} (?P<root>{_NAME}) (?P<steps>(?:{_STEP})*)"
_CODE = rf"""(?: [^'"\#] | {_STRING} )*+"""  # up to a comment or an unclosed string


class Completion(NamedTuple):
    label: str
    kind: str  # a CompletionItemType of DAP


def complete(
    text: str, namespace: Mapping[str, object], budget: Budget
) -> tuple[int, list[Completion]]:
    """How many characters at the end of `text` to replace, and what could replace them."""
    try:
        prefix, found = _candidates(text.rpartition("\n")[2], namespace, budget)
    except BaseException:  # the path leads nowhere, or the code behind it failed
        return 0, []
    found.sort(key=lambda completion: (completion.label.startswith("_"), completion.label))
    return len(prefix), found[:MAX_COMPLETIONS]


def _candidates(
    line: str, namespace: Mapping[str, object], budget: Budget
) -> tuple[str, list[Completion]]:
    scope: Mapping[str, object] = ChainMap(namespace, vars(builtins))  # type: ignore[arg-type]
    rest = re.sub(_CODE, "", line, count=1, flags=re.VERBOSE)
    code = line[: len(line) - len(rest)]

    def ending(pattern: str) -> re.Match[str] | None:
        return re.compile(pattern + "$", re.VERBOSE).search(code, len(code) - _MAX_PATH)

    if rest:
        quote, prefix = rest[0], rest[1:]
        if quote != "#" and (path := ending(rf"{_PATH} \[\s*")):
            labels = {_escape(key, quote) for key in _keys(_follow(path, scope, budget), budget)}
            return prefix, [Completion(x, "value") for x in labels if x.startswith(prefix)]
    elif path := ending(rf"{_PATH} \. (?P<prefix>\w*)"):
        return path["prefix"], _attributes(_follow(path, scope, budget), path["prefix"], budget)
    elif word := ending(rf"{_START} (?:{_NAME})?"):
        kinds = {name: _kind(scope[name], "variable") for name in _matching(scope, word[0])}
        kinds |= dict.fromkeys(_matching(kwlist, word[0]), "keyword")
        return word[0], [Completion(*pair) for pair in kinds.items()]
    return "", []


def _follow(path: re.Match[str], scope: Mapping[str, object], budget: Budget) -> object:
    """The value that a path names. Raises if only the user's code could say."""
    from ast import literal_eval  # slow to import

    value = scope[path["root"]]
    for name, subscript in re.findall(_STEP, path["steps"], re.VERBOSE):
        if name:
            value = _attribute(value, name, budget)
        else:
            key = scope[subscript] if subscript.isidentifier() else literal_eval(subscript)
            value = _item(value, key, budget)
    return value


def _attribute(value: object, name: str, budget: Budget) -> object:
    found = _stored(value, name, dict(static.fields(value)))
    if found is MISSING and table_of(value):
        return _item(value, name, budget)
    if found is MISSING or _is_computed(found):
        raise LookupError(name)
    return found


def _item(value: Any, key: Any, budget: Budget) -> object:
    if not static.is_literal(key):
        raise LookupError
    if is_a(value, dict):
        found = dict.get(value, key, MISSING)  # not a subscript, which would call `__missing__`
        if found is MISSING:
            raise KeyError(key)
        return found
    if table := table_of(value):
        return budget.run(lambda: table.value[key])
    if type(key) is str:
        return dict(static.fields(value))[key]
    return base_of(value, static.COLLECTIONS + static.TEXTS).__getitem__(value, key)


def _stored(value: object, name: str, fields: Mapping[str, object]) -> object:
    """What an attribute holds, or the descriptor that would compute it."""
    if name in fields:
        return fields[name]
    if is_a(value, type) and (found := static.class_attribute(value, name)) is not MISSING:
        return found
    found = static.class_attribute(type(value), name)
    if type(found) is MemberDescriptorType:
        with suppress(AttributeError):
            return found.__get__(value)
    return found if is_a(found, property) else static.instance_dict(value).get(name, found)


def _attributes(value: object, prefix: str, budget: Budget) -> list[Completion]:
    fields = dict(static.fields(value))
    names = [*fields, *static.first(static.instance_dict(value), _MAX_SCANNED)]
    for members in static.class_dicts(value if is_a(value, type) else type(value)):
        names += members
    # The default `__dir__` adds nothing to the above, and can reach `__getattr__`.
    own_dir = static.class_attribute(type(value), "__dir__")
    if own_dir is not object.__dir__ and own_dir is not type.__dir__:
        with suppress(BaseException):
            names += budget.run(lambda: static.first(own_dir(value), _MAX_SCANNED))
    return [
        Completion(name, _kind(_stored(value, name, fields), "property"))
        for name in _matching(names, prefix)
    ]


def _keys(value: object, budget: Budget) -> list[str]:
    if is_a(value, dict):
        keys = static.first(dict.keys(value), _MAX_SCANNED)
    elif table := table_of(value):
        keys = budget.run(lambda: table.labels(_MAX_SCANNED))
    elif "__fields__" in static.instance_dict(value):  # a Row takes names, a named tuple does not
        keys = [name for name, _ in static.fields(value)]
    else:
        keys = []
    return [key for key in keys if type(key) is str and len(key) <= _MAX_PATH]


def _matching(names: Iterable[object], prefix: str) -> set[str]:
    """Dunders are noise until the user types an underscore."""
    return {
        name
        for name in names
        if type(name) is str and name.startswith(prefix) and name.isidentifier()
        if prefix or not name.startswith("__")
    }


def _escape(key: str, quote: str) -> str:
    """A key as it is typed between those quotes."""
    text = repr(key)
    return text[1:-1] if text[0] == quote else text[1:-1].replace(quote, "\\" + quote)


def _is_computed(member: object) -> bool:
    return not callable(member) and static.class_attribute(type(member), "__get__") is not MISSING


def _kind(value: object, otherwise: str) -> str:
    if is_a(value, type):
        return "class"
    if is_a(value, ModuleType):
        return "module"
    return "function" if callable(value) or is_a(value, classmethod) else otherwise
