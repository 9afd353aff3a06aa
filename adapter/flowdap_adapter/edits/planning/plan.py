"""The way from each text that a job runs to the saved one, and what to tell the user of it."""

import ast
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from typing import Any

from flowdap.edits import EditError, codes, syntax, version_of_source
from flowdap.edits.outline import Definition, Outline
from flowdap.edits.revision import Move, Revision, Step
from flowdap_adapter.edits.planning import functions, names

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")

_outline = lru_cache(maxsize=32)(Outline)  # each edit starts from all the texts before it


class Unappliable(Exception):
    """Why an edit cannot take effect, in words for the user."""


@dataclass(frozen=True)
class Edit:
    revision: dict[str, Any]
    changed: list[str]
    notes: list[str]


def plan_edit(path: str, older: Mapping[str, bytes], new: bytes) -> Edit:
    """`older` has the texts that the job may be running, by version, with the latest last."""
    version = version_of_source(new)
    steps: dict[str, str] = {}
    changed: list[str] = []
    notes: list[str] = []
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(new, path, "exec", dont_inherit=True)  # finds more than parsing does
            source = decode_source(new)
            outline = _outline(path, source)
            for each, content in older.items():
                if each != version:
                    old = _outline(path, decode_source(content))
                    step, changed, notes = _step(old, outline)
                    steps[each] = json.dumps(step)
    except SyntaxError as error:
        raise Unappliable(f"{os.path.basename(path)}:{error.lineno or 1}: {error.msg}") from None
    except ValueError as error:
        raise Unappliable(f"{os.path.basename(path)}:1: {error}") from None
    except EditError as error:
        raise Unappliable(str(error)) from None
    revision = Revision(path=path, version=version, source=source, steps=steps)
    return Edit(dict(revision), changed, notes)


def _step(old: Outline, new: Outline) -> tuple[Step, list[str], list[str]]:
    added, changed, removed = names.compare(old, new)
    stale = new.ripple(frozenset(changed))
    moves: dict[str, Move] = {}
    edited: list[Definition] = []
    for before, now in functions.align(old, new):
        move = moves[syntax.place(before.node)] = _move(before, now, new, stale)
        if now and move["is_edited"]:
            edited.append(now)
    step = Step(functions=moves, added=added, changed=changed, removed=removed)
    described = [*(each.qualname for each in edited), *changed, *added, *removed]
    readers = [
        each
        for each in new.functions.values()
        if stale and syntax.reads(*syntax.body(each.node)) & stale
    ]
    notes = [note for each in edited + readers for note in _notes(each, new)]
    notes += [
        f"{name} was removed, but whatever holds it goes on with its old code."
        for name in removed
        if old.binders[name][0].kind in ("function", "class") and "." not in name
    ]
    return step, list(dict.fromkeys(described)), list(dict.fromkeys(notes))


def _move(before: Definition, now: Definition | None, new: Outline, stale: frozenset[str]) -> Move:
    is_transient = functions.is_transient(before)
    is_edited = not now or functions.own_shape(before.node) != functions.own_shape(now.node)
    if now and (objection := _objection(before.node, now.node)):
        if not is_transient:
            raise new.refusal(now.node, f"{now.qualname} {objection}")
        now = None
    if now is None:
        # At the top level, the name that led to it was replaced or is no longer used.
        is_transient = is_transient or not before.enclosing
        return Move(
            mark=codes.mark(before.node),
            to=None,
            kept_defaults=[],
            same_signature=False,
            is_edited=is_edited,
            is_transient=is_transient,
        )
    were, are = syntax.defaults(before.node), syntax.defaults(now.node)
    kept = [name for name in are if functions.shape(were.get(name)) == functions.shape(are[name])]
    same = functions.shape(before.node.args) == functions.shape(now.node.args)
    return Move(
        mark=codes.mark(before.node),
        to=syntax.place(now.node),
        kept_defaults=kept,
        same_signature=same and not new.reads(now.owner, *are.values()) & stale,
        is_edited=is_edited,
        is_transient=is_transient,
    )


def _objection(before: syntax.Function, now: syntax.Function) -> str | None:
    if functions.kind(before) != functions.kind(now):
        return f"was {functions.kind(before)} and cannot become {functions.kind(now)}"
    if functions.shape(before) != functions.shape(now):
        return "has other decorators now, and it has been defined already"
    return None


def _notes(edited: Definition, new: Outline) -> Iterator[str]:
    """What the old code has left behind."""
    name, node = edited.qualname, edited.node
    if name.endswith(_CONSTRUCTORS):
        yield f"{name} does not run again: live operators keep their state."
    if any("cache" in ast.unparse(each) for each in getattr(node, "decorator_list", ())):
        yield f"{name} keeps the results that it has cached."
    inner = (each for each in new.functions.values() if each.enclosing[-1:] == (node,))
    if not all(map(functions.is_transient, inner)):
        yield f"Functions that {name} has made already keep the values that they captured."
    for each in new.statements:
        if each.kind == "other" and isinstance(each.node, ast.Assign):
            calls = (e.func for e in syntax.eager(each.node) if isinstance(e, ast.Call))
            if each.names and name in map(syntax.dotted, calls):
                yield f"{each.names[0]} keeps the value that the old {name} gave it."
