"""What an edit reaches: the functions, in any file, that use a new value or call new code.

It goes by names, so it serves warnings and never decides what runs.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from flowdap.edits import syntax
from flowdap.edits.outline import Outline
from flowdap_adapter.edits.planning.plan import Edit, outline_of


class Change(NamedTuple):
    cause: str
    """The edited function or constant that is behind it."""
    is_value: bool
    """Reading a value is enough to keep the old one. A function has to be called."""


class Reach:
    """In one file."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.names: dict[str, Change] = {}
        self._last_words: set[str] = set()

    def add(self, name: str, change: Change) -> None:
        self.names.setdefault(name, change)
        self._last_words.add(name.rpartition(".")[2])

    def find(self, name: str, scope: str = "") -> Change | None:
        """Any `x.member` may be the member of a class in this file."""
        if found := self.names.get(f"{scope}.<locals>.{name}") or self.names.get(name):
            return found
        base, _, member = name.rpartition(".")
        if base and member in self._last_words:
            members = (v for k, v in self.names.items() if k.endswith(f".{member}"))
            return next(members, None)
        return None

    def used_by(self, node: ast.stmt | ast.expr, scope: str = "") -> list[tuple[str, Change]]:
        """What a function's body, or a top-level statement, reads or calls."""
        text = "\n".join(self.outline.lines_of(node))
        if not any(word in text for word in self._last_words):
            return []
        reads, calls = _uses(node)
        found = ((name, self.find(name, scope)) for name in sorted(reads | calls))
        return [(name, each) for name, each in found if each and (each.is_value or name in calls)]

    def spread(self) -> None:
        known = None
        while known != len(self.names):
            known = len(self.names)
            for each in self.outline.functions.values():
                if each.qualname not in self.names:
                    for _, change in self.used_by(each.node, each.qualname)[:1]:
                        self.add(each.qualname, Change(change.cause, is_value=False))
            for statement in self.outline.statements:
                for _, change in (
                    self.used_by(statement.node)[:1] if statement.kind == "constant" else ()
                ):
                    for name in statement.names:
                        self.add(name, change)

    def take_from(self, module: str, names: Mapping[str, Change]) -> None:
        """Also through imports inside functions."""
        for source, imported, alias in _imports(self.outline):
            for name, change in names.items():
                if imported == module:
                    self.add(f"{alias}.{name}", change)
                elif source in (module, "") and imported in ("*", syntax.root(name)):
                    self.add(name if imported == "*" else alias + name[len(imported) :], change)


def reach_of(edits: Mapping[str, Edit], texts: Mapping[str, bytes]) -> dict[str, Reach]:
    """By path. Only files that name an affected module are parsed."""
    found: dict[str, Reach] = {}

    def reach(path: str) -> Reach | None:
        if path not in found and (outline := outline_of(path, texts[path])):
            found[path] = Reach(outline)
        return found.get(path)

    for path, edit in edits.items():
        if edited := reach(path):
            for name in (*edit.functions, *edit.values):
                edited.add(name, Change(name, name in edit.values))
    pending = list(found)
    while pending:
        source = found[path := pending.pop()]
        source.spread()
        file = PurePath(path)
        module = file.parent.name if file.stem == "__init__" else file.stem
        word, mention = module.encode(), re.compile(rb"\b%b\b" % re.escape(module.encode()))
        for other, text in texts.items():
            if other != path and word in text and mention.search(text) and (user := reach(other)):
                known = len(user.names)
                user.take_from(module, {k: v for k, v in source.names.items() if _is_shared(k)})
                pending += [other] * (len(user.names) > known)
    return found


def _is_shared(name: str) -> bool:
    """The limit on dots also ends the search where modules import each other."""
    return "<" not in name and name.count(".") < 4


@lru_cache(maxsize=4096)
def _uses(node: ast.AST) -> tuple[set[str], set[str]]:
    body = syntax.body(node) if isinstance(node, syntax.Function) else [node]
    calls = (each.func for each in syntax.eager(*body) if isinstance(each, ast.Call))
    # As in `Model().load()`, whose base has no name.
    names = {syntax.dotted(each) or f"_.{getattr(each, 'attr', '')}" for each in calls}
    return syntax.reads(*body), names


@lru_cache(maxsize=64)
def _imports(outline: Outline) -> list[tuple[str | None, str, str]]:
    return list(_find_imports(outline.tree))


def _find_imports(tree: ast.AST) -> Iterator[tuple[str | None, str, str]]:
    """The last part of the module that it is from, the last part of its name, and its alias."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            is_from = isinstance(node, ast.ImportFrom)
            source = (getattr(node, "module", "") or "").rpartition(".")[2] if is_from else None
            for each in node.names:
                yield source, each.name.rpartition(".")[2], each.asname or each.name
