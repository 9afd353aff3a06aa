"""Finds where functions are handed to an engine, and names them as a run would."""

import ast
import itertools
import os
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from flowdap_adapter.lsp.finding import engines
from flowdap_adapter.lsp.finding.meanings import Imported, Instance, Meaning, Meanings, Own
from flowdap_adapter.lsp.finding.scopes import Def, Definition, Scopes, end_of

_POOLS = "pool", "executor", "loop"


class FoundUdf(NamedTuple):
    name: str
    line: int
    """Where it is defined or, if that is in another file, handed over."""
    definition: Definition | None
    needs_key: bool
    """Its engine, or its batch, hides which row came from which."""


class _Handover(NamedTuple):
    at: ast.expr
    function: Meaning
    sort: str | None = None
    name: str | None = None
    method: str | None = None


def find_udfs(tree: ast.Module, path: str | None) -> list[FoundUdf]:
    scopes = Scopes(tree)
    handovers = sorted(_handovers(scopes, Meanings(scopes)), key=lambda each: end_of(each.at))
    handovers = _without_superseded(handovers, scopes)
    definitions = {_definition(each.function) for each in handovers}
    found: dict[Hashable, FoundUdf] = {}
    for each in handovers:
        is_in_udf = not definitions.isdisjoint(scopes.around(each.at))
        if (each.sort in _POOLS and is_in_udf) or not (own_name := _name(each.function, path)):
            continue
        bare_name, definition = each.name or own_name, _definition(each.function)
        # A Workflow has a UDF for each operator, and the others one for each function.
        is_workflow = each.sort == "stream"
        identity = bare_name, each.at if is_workflow else definition or each.function
        if identity not in found:
            taken = {udf.name for udf in found.values()}
            names = itertools.chain([bare_name], (f"{bare_name}_{n}" for n in itertools.count(2)))
            name = next(name for name in names if name not in taken)
            line = (definition or each.at).lineno
            needs_key = not is_workflow or each.method == "map_batches"
            found[identity] = FoundUdf(name, line, definition, needs_key)
    return list(found.values())


def _handovers(scopes: Scopes, meanings: Meanings) -> Iterator[_Handover]:
    # In the order of the source, so that each link of a long chain finds the one before it known.
    for call in sorted(scopes.calls, key=end_of):
        meanings.of(call)
        if wrapper := meanings.wrapper(call.func):
            if argument := _argument(call, engines.Slot(0, ("f", "func", "cls", "obj"))):
                yield from _wrapped(wrapper, argument, meanings.of(argument))
        elif isinstance(call.func, ast.Attribute):
            sort, method = meanings.sort_of(call.func.value), call.func.attr
            for slot in engines.slots_of(sort, method):
                if argument := _argument(call, slot):
                    name = meanings.of(_given_name(call, sort, method, slot))
                    given = name if isinstance(name, str) else None
                    yield _Handover(argument, meanings.of(argument), sort, given, method)
    for definition in scopes.definitions:
        for decorator in definition.decorator_list:
            if wrapper := meanings.wrapper(decorator):
                yield from _wrapped(wrapper, decorator, Own(definition))


def _wrapped(wrapper: str, at: ast.expr, function: Meaning) -> Iterator[_Handover]:
    match function:
        case Own(ast.ClassDef() as actor) if engines.makes_actors(wrapper):
            for method in (each for each in actor.body if isinstance(each, Def)):
                if method.name == "__call__":
                    yield _Handover(at, Own(method), name=actor.name)
                elif not (method.name.startswith("__") and method.name.endswith("__")):
                    yield _Handover(at, Own(method))
        case Instance(Own(ast.ClassDef(bases=[], body=body))) if not any(
            isinstance(each, Def) and each.name == "__call__" for each in body
        ):
            return  # `delayed` takes data too
        case _:
            yield _Handover(at, function)


def _without_superseded(handovers: list[_Handover], scopes: Scopes) -> list[_Handover]:
    """A function that Spark only knows by its registered name is no UDF under its own."""
    registered = [each.function for each in handovers if each.sort == "spark registry"]
    called = {getattr(call.func, "id", None) for call in scopes.calls}
    return [
        each
        for each in handovers
        if each.sort or each.function not in registered or _name(each.function, None) in called
    ]


def _argument(call: ast.Call, slot: engines.Slot) -> ast.expr | None:
    if slot.position < len(call.args):
        return call.args[slot.position]
    return next((each.value for each in call.keywords if each.arg in slot.keywords), None)


def _given_name(
    call: ast.Call, sort: str | None, method: str, slot: engines.Slot
) -> ast.expr | None:
    if sort == "spark registry":
        return _argument(call, engines.Slot(0, ("name",)))
    if sort == "stream" and (method, slot.position) != ("reduce_by", 0):
        return next((each.value for each in call.keywords if each.arg == "name"), None)
    return None


def _definition(function: Meaning) -> Definition | None:
    match function:
        case Own(node) | Instance(Own(node)):
            return node
    return None


def _name(function: Meaning, path: str | None) -> str | None:
    """None for what is not the user's own."""
    match function:
        case Own(ast.Lambda() as node):
            return f"lambda_{node.lineno}"
        case Own(node) | Instance(Own(node)) if not isinstance(node, ast.Lambda):
            return node.name
        case Imported(dotted) | Instance(Imported(dotted)) if path and _is_beside(dotted, path):
            return dotted.rpartition(".")[2]
    return None


def _is_beside(dotted: str, path: str) -> bool:
    """Whether the import is of the user's own package, or of a neighbour of the file."""
    top, folder = dotted.partition(".")[0], os.path.dirname(path)
    if not top or os.path.isfile(os.path.join(folder, f"{top}.py")):
        return True
    homes = folder, os.path.dirname(folder), os.path.dirname(os.path.dirname(folder))
    return any(os.path.isfile(os.path.join(home, top, "__init__.py")) for home in homes)
