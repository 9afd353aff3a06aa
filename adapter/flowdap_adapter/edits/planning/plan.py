"""The way from each text that a job runs to the saved one, and what to tell the user of it."""

import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from typing import Any

from flowdap.edits import EditError, codes, supers, syntax, version_of_source
from flowdap.edits.outline import Definition, Outline
from flowdap.edits.revision import Move, Revision, Step
from flowdap_adapter.edits.planning import functions, names

_outline = lru_cache(maxsize=32)(Outline)  # each edit starts from all the texts before it


class Unappliable(Exception):
    """Why an edit cannot take effect, in words for the user."""


@dataclass(frozen=True)
class Edit:
    revision: dict[str, Any]
    changed: list[str]
    notes: list[str]
    functions: list[str]
    """The qualified names of those that were edited."""
    values: list[str]
    """The constants and imports that have new values."""


def outline_of(path: str, content: bytes) -> Outline | None:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        return _outline(path, decode_source(content))
    return None


def plan_edit(path: str, older: Mapping[str, bytes], new: bytes) -> Edit:
    """`older` has the texts that the job may be running, by version, with the latest last."""
    version = version_of_source(new)
    steps: dict[str, str] = {}
    edit = Edit({}, [], [], [], [])
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(new, path, "exec", dont_inherit=True)  # finds more than parsing does
            source = decode_source(new)
            outline = _outline(path, source)
            for each, content in older.items():
                if each != version:
                    old = _outline(path, decode_source(content))
                    step, edit = _step(old, outline)
                    steps[each] = json.dumps(step)
    except SyntaxError as error:
        raise Unappliable(f"{os.path.basename(path)}:{error.lineno or 1}: {error.msg}") from None
    except ValueError as error:
        raise Unappliable(f"{os.path.basename(path)}:1: {error}") from None
    except EditError as error:
        raise Unappliable(str(error)) from None
    edit.revision.update(Revision(path=path, version=version, source=source, steps=steps))
    return edit


def _step(old: Outline, new: Outline) -> tuple[Step, Edit]:
    added, changed, removed = names.compare(old, new)
    stale = new.ripple(frozenset(changed))
    moves: dict[str, Move] = {}
    edited: list[Definition] = []
    for before, now in functions.align(old, new):
        move = moves[syntax.place(before.node)] = _move(before, now, old, new, stale)
        if now and move["is_edited"]:
            edited.append(now)
    step = Step(functions=moves, added=added, changed=changed, removed=removed)
    described = [*(each.qualname for each in edited), *changed, *added, *removed]
    notes = [
        f"{name} was removed, but whatever holds it goes on with its old code."
        for name in removed
        if old.binders[name][0].kind in ("function", "class") and "." not in name
    ]
    qualnames = [each.qualname for each in edited]
    return step, Edit({}, list(dict.fromkeys(described)), notes, qualnames, sorted(stale))


def _move(
    before: Definition, now: Definition | None, old: Outline, new: Outline, stale: frozenset[str]
) -> Move:
    is_transient = functions.is_transient(before)
    is_untouched = bool(now and _is_untouched(before, now, old, new))
    is_edited = not is_untouched and (
        not now or functions.own_shape(before.node) != functions.own_shape(now.node)
    )
    if now and not is_untouched and (objection := _objection(before.node, now.node)):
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
    same = is_untouched or (
        functions.shape(before.node.args) == functions.shape(now.node.args)
        and supers.uses_class(before.node) >= supers.uses_class(now.node)
    )
    return Move(
        mark=codes.mark(before.node),
        to=syntax.place(now.node),
        kept_defaults=kept,
        same_signature=same and not new.reads(now.owner, *are.values()) & stale,
        is_edited=is_edited,
        is_transient=is_transient,
    )


def _is_untouched(before: Definition, now: Definition, old: Outline, new: Outline) -> bool:
    """Most functions are, and text is far quicker to compare than trees."""
    if before.node is not before.statement:  # a lambda shares its lines
        return False
    were = old.lines[syntax.first_line(before.node) - 1 : before.node.end_lineno]
    return were == new.lines[syntax.first_line(now.node) - 1 : now.node.end_lineno]


def _objection(before: syntax.Function, now: syntax.Function) -> str | None:
    if functions.kind(before) != functions.kind(now):
        return (
            f"was {functions.kind(before)} and cannot become {functions.kind(now)}. "
            "Put the new kind in a function that it calls, or restart"
        )
    if functions.shape(before) != functions.shape(now):
        return "has other decorators now, and it has been defined already. Restart to change them"
    return None
