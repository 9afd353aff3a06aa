"""Which function of an old text is which in the new."""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from flowdap.edits import syntax
from flowdap.edits.outline import Definition, Outline

Pair = tuple[Definition, Definition | None]

_CLEAR_LEAD = 0.1
_CONSUMERS = frozenset({"sorted", "min", "max", "sort", "sub", "reduce"})


def shape(node: object) -> Hashable:
    """A tree less its positions, and less the signatures and bodies of the functions in it."""
    if isinstance(node, list):
        return tuple(map(shape, node))
    if isinstance(node, syntax.Function):
        return getattr(node, "name", "<lambda>"), shape(getattr(node, "decorator_list", []))
    if isinstance(node, ast.AST):
        fields = (value for name, value in ast.iter_fields(node) if name != "kind")
        return type(node), *map(shape, fields)
    return repr(node)


@lru_cache(maxsize=4096)
def own_shape(function: syntax.Function) -> Hashable:
    return shape(function.args), shape(syntax.body(function))


@lru_cache(maxsize=4096)
def kind(function: syntax.Function) -> str:
    inside = syntax.eager(*syntax.body(function))
    noun = "generator" if any(isinstance(e, ast.Yield | ast.YieldFrom) for e in inside) else ""
    is_async = isinstance(function, ast.AsyncFunctionDef)
    return f"an async {noun or 'function'}" if is_async else f"a {noun or 'plain function'}"


def is_transient(definition: Definition) -> bool:
    """Whether it plainly cannot outlive the call that defines it."""
    if not definition.enclosing or not definition.owner.endswith("<locals>"):
        return False
    node, parent = definition.node, definition.enclosing[-1]
    used_up: set[ast.AST] = set()
    for call in syntax.eager(*syntax.body(parent)):
        if isinstance(call, ast.Call):
            used_up.add(call.func)
            if getattr(call.func, "attr", syntax.dotted(call.func)) in _CONSUMERS:
                by_name = isinstance(call.func, ast.Name) or getattr(call.func, "attr", "") == "sub"
                used_up.update(call.args if by_name else (), (e.value for e in call.keywords))
    match definition.statement:
        case ast.Assign([ast.Name(name)], value) if value is node:
            pass
        case ast.FunctionDef(name, decorator_list=[]) if definition.statement is node:
            pass
        case _:
            return node in used_up
    mentions = (e for e in ast.walk(parent) if isinstance(e, ast.Name) and e.id == name)
    return all(each in used_up or isinstance(each.ctx, ast.Store) for each in mentions)


def align(old: Outline, new: Outline) -> Iterator[Pair]:
    """Every old function with its new self, or None."""
    before, after = _by_parent(old), _by_parent(new)

    def within(parent: ast.AST | None, counterpart: ast.AST | None) -> Iterator[Pair]:
        for name, siblings in before[parent].items():
            is_gone = parent is not None and counterpart is None
            for one, other in _pair(siblings, [] if is_gone else after[counterpart][name], new):
                yield one, other
                yield from within(one.node, other and other.node)

    return within(None, None)


def _by_parent(outline: Outline) -> dict[ast.AST | None, dict[str, list[Definition]]]:
    found: dict[ast.AST | None, dict[str, list[Definition]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for each in outline.functions.values():
        found[each.enclosing[-1] if each.enclosing else None][each.qualname].append(each)
    return found


def _pair(old: list[Definition], new: list[Definition], outline: Outline) -> Iterator[Pair]:
    if len(old) == len(new) == 1:
        yield old[0], new[0]
        return
    clues: list[Callable[[Definition], Hashable]] = [
        lambda each: shape(each.statement),
        lambda each: ast.dump(each.node),
        lambda each: shape(getattr(each.statement, "targets", None)),
        lambda each: None,
    ]
    old, new = list(old), list(new)
    for clue in clues:
        groups: dict[Hashable, tuple[list[Definition], list[Definition]]] = {}
        for side, definitions in enumerate((old, new)):
            for each in definitions:
                groups.setdefault(clue(each), ([], []))[side].append(each)
        for ones, others in groups.values():
            for one, other in zip(ones, others, strict=True) if len(ones) == len(others) else ():
                old.remove(one)
                new.remove(other)
                yield one, other
    # Some came or went while others changed. Each of the fewer needs a clear match.
    few, many = sorted((old, new), key=len)
    for one in list(few):
        text = ast.unparse(one.node)
        scores = [SequenceMatcher(None, text, ast.unparse(e.node)).ratio() for e in many]
        best, second = sorted(scores, reverse=True)[:2]
        if best - second >= _CLEAR_LEAD:
            few.remove(one)
            other = many.pop(scores.index(best))
            yield (one, other) if few is old else (other, one)
    if new and any(each.enclosing and not is_transient(each) for each in old):
        raise outline.refusal(
            new[0].node, f"cannot tell which {new[0].qualname} is which; edit one at a time"
        )
    yield from ((each, None) for each in old)
