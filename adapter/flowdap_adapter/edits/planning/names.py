"""What an edit does to the names that a module and its classes define."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from flowdap.edits import EditError, imports, syntax
from flowdap.edits.outline import Outline, Statement
from flowdap_adapter.edits.planning.functions import shape

_NEVER_AGAIN = "top-level code never runs again"
_MOVE_IT = "Put the work in a function that the UDF calls"
_RENAME = "Give the new one a new name"

_shape_of = lru_cache(maxsize=4096)(shape)  # each edit starts from all the texts before it


class Names(NamedTuple):
    added: list[str]
    changed: list[str]
    removed: list[str]


def compare(old: Outline, new: Outline) -> Names:
    classes = _classes(old) & _classes(new)

    def is_shared(statement: Statement) -> bool:
        """The rest come and go with their class, or with a call."""
        if statement.owner.endswith("<locals>"):
            return statement.names[0] in classes
        return not statement.owner or statement.owner in classes

    _check_same(old, new, *([*filter(is_shared, _actions(each))] for each in (old, new)))
    names = Names([], [], [])
    for name, now in new.binders.items():
        before = old.binders.get(name, [])
        if not is_shared(now[0]) or _shapes(before) == _shapes(now):
            continue
        _check_binding(name, before, now, new)
        if not before or _targets(before) == _targets(now) != {None}:  # `import a`, `import a.b`
            names.added.append(name)
        elif now[0].kind == "function" and _shapes(before) == _shapes(now[: len(before)]):
            names.added.append(name)  # a property got its setter
        else:
            names.changed.append(name)
    for name, before in old.binders.items():
        if name in new.binders or not is_shared(before[0]):
            continue
        if not before[0].owner and _is_read_as_global(name, new):
            raise old.refusal(before[0].node, f"{name} was removed, but is still used. Put it back")
        names.removed.append(name)
    return names


def _classes(outline: Outline) -> set[str]:
    return {each.names[0] for each in outline.statements if each.kind == "class"}


def _actions(outline: Outline) -> Iterator[Statement]:
    return (each for each in outline.statements if each.kind == "other")


def _shapes(statements: list[Statement]) -> list[object]:
    return [(each.owner, each.main_only, _shape_of(each.node)) for each in statements]


def _targets(statements: list[Statement]) -> set[str | None]:
    return {imports.target(e.node, "_") if e.kind == "import" else None for e in statements}


def _check_same(old: Outline, new: Outline, before: list[Statement], now: list[Statement]) -> None:
    for one, other in zip_longest(before, now):
        if one and other and _shapes([one]) == _shapes([other]):
            continue
        if other is None or len(now) < len(before):
            reason = f"this statement was removed, but {_NEVER_AGAIN}. Put it back, or restart"
            raise old.refusal(one.node, reason)
        reason = f"this statement is new or changed, but {_NEVER_AGAIN}. {_MOVE_IT}"
        raise new.refusal(other.node, reason)


def _check_binding(name: str, before: list[Statement], now: list[Statement], new: Outline) -> None:
    def refusal(reason: str) -> EditError:
        return new.refusal(now[-1].node, reason)

    kinds = {each.kind for each in before + now}
    if name == "*" or getattr(now[0].node, "module", None) == "__future__":
        remedy = "Import each name" if name == "*" else "Leave it out, or restart"
        raise refusal(f"this kind of import cannot be added to a loaded module. {remedy}")
    if kinds == {"import"} or (not before and len(now) == 1):
        return
    if kinds == {"function"} and now[0].owner and _shapes(before) == _shapes(now[: len(before)]):
        return
    if len(now) == len(before) == 1 and kinds in ({"function"}, {"class"}):
        what = "decorators" if kinds == {"function"} else "bases or decorators"
        raise refusal(
            f"the {what} of {name} changed, and it has been defined already. "
            "Put the change in its body, or restart"
        )
    if len(now) > 1 or "other" in kinds:
        raise refusal(f"{name} is set more than once, and {_NEVER_AGAIN}. {_RENAME}")
    if {each.kind for each in before} & {"function", "class"}:
        raise refusal(
            f"{name} is now another kind of thing, and the job may hold the old one. {_RENAME}"
        )
    attribute = name.rpartition(".")[2]
    if new.is_state(name) or (now[0].owner and f"cls.{attribute}" in new.state):
        raise refusal(
            f"{name} is state that the job changes, so it cannot start anew. "
            f"{_RENAME}, or set it with %all"
        )


def _is_read_as_global(name: str, outline: Outline) -> bool:
    for each in outline.functions.values():
        is_local = name in syntax.variables([*each.enclosing, each.node])
        if not is_local and name in syntax.reads(*syntax.body(each.node)):
            return True
    return name in syntax.reads(outline.tree)
