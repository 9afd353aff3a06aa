"""What keeps the work of the old code, or an old value, once an edit is in force."""

import ast
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from flowdap.edits import syntax
from flowdap.edits.outline import Definition, Outline, changed_in_place
from flowdap_adapter.edits.planning import functions
from flowdap_adapter.edits.planning.plan import Edit
from flowdap_adapter.edits.planning.reach import Reach, reach_of

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__setstate__")
_INITIALIZER_AT = {"Pool": 1, "ThreadPool": 1, "ProcessPoolExecutor": 2, "ThreadPoolExecutor": 2}


def leftovers(
    edits: Mapping[str, Edit], texts: Mapping[str, bytes], calls: Iterable[Sequence[Any]] = ()
) -> list[str]:
    """Notes for the user. `texts` has every file of the job, and `calls` those in progress."""
    reaches = reach_of(edits, texts)
    in_progress = list(dict.fromkeys(map(tuple, calls)))
    running = {name.rpartition(".")[2] for _, name, *_ in in_progress}
    notes: list[str] = []
    for reach in reaches.values():
        for each in reach.outline.functions.values():
            if change := reach.names.get(each.qualname):
                notes += _of_function(each, change.cause, reach.outline)
        notes += _of_initializers(reach)
        notes += _of_top_level(reach, running)
    for path, name, is_edited, is_in_udf in in_progress:
        remedy = ", unless it is retried" * is_in_udf
        if is_edited:
            notes.append(f"A call of {name} is in progress, and ends on the old code{remedy}.")
        elif path in reaches and (causes := _used_in_call(reaches[path], name, running)):
            notes.append(
                f"A call of {name} is in progress. Whatever it has made from the old {causes}, or "
                f"passed on, stays as it is{remedy}."
            )
    return list(dict.fromkeys(notes))


def _causes(reach: Reach, node: ast.stmt | ast.expr, scope: str, running: set[str]) -> str:
    """A callee that is in progress has a note of its own."""
    used = reach.used_by(node, scope)
    return ", ".join(sorted({e.cause for n, e in used if n.rpartition(".")[2] not in running}))


def _used_in_call(reach: Reach, name: str, running: set[str]) -> str:
    named = (each for each in reach.outline.functions.values() if each.qualname == name)
    return next(filter(None, (_causes(reach, each.node, name, running) for each in named)), "")


def _of_function(definition: Definition, cause: str, outline: Outline) -> Iterator[str]:
    name, node = definition.qualname, definition.node
    if name.endswith(_CONSTRUCTORS):
        made = f", with what it made from the old {cause}. %all can set it" * (cause != name)
        yield f"{name} does not run again: live operators keep their state{made}."
    if any("cache" in ast.unparse(each) for each in getattr(node, "decorator_list", ())):
        yield f"{name} keeps the results that it has cached."
    inner = (each for each in outline.functions.values() if each.enclosing[-1:] == (node,))
    if not all(map(functions.is_transient, inner)):
        yield f"Functions that {name} has made already keep the values that they captured."
    if "generator" in functions.kind(node):
        yield f"A generator that {name} has started already may go on with the old {cause}."
    declared = {n for each in ast.walk(node) if isinstance(each, ast.Global) for n in each.names}
    own = syntax.variables([*definition.enclosing, node])
    for target in sorted(set(filter(None, changed_in_place(node)))):
        root = syntax.root(target)
        if root in declared or (root in outline.binders and root not in own):
            yield f"{target} keeps what {name} has put in it so far. %all can set it."


def _of_initializers(reach: Reach) -> Iterator[str]:
    outline = reach.outline
    words = ("initializer", *_INITIALIZER_AT)
    for top in outline.tree.body:
        text = "\n".join(outline.lines_of(top))
        for call in ast.walk(top) if any(word in text for word in words) else ():
            for name in _initializers(call) if isinstance(call, ast.Call) else ():
                local = (v for k, v in reach.names.items() if k.endswith(f"<locals>.{name}"))
                if reach.find(name) or any(local):
                    yield (
                        f"The initializer {name} does not run again: workers that have started "
                        f"keep what it set up. To run it there, use %all {name}(...)."
                    )


def _initializers(call: ast.Call) -> set[str]:
    at = _INITIALIZER_AT.get(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))
    given = [each.value for each in call.keywords if each.arg == "initializer"]
    given += call.args[at : at + 1] if at else []
    # Also inside a partial or a lambda.
    return {name for each in given for node in ast.walk(each) if (name := syntax.dotted(node))}


def _of_top_level(reach: Reach, running: set[str]) -> Iterator[str]:
    for each in reach.outline.statements:
        if each.kind != "other" or "<locals>" in each.owner:
            continue
        if causes := _causes(reach, each.node, "", running):
            if isinstance(each.node, ast.Assign) and each.names:
                yield f"{each.names[0]} keeps any value that the old {causes} gave it."
            else:
                place = f"{os.path.basename(reach.outline.path)}:{each.node.lineno}"
                yield f"Whatever {place} has done with the old {causes} stays as it is."
