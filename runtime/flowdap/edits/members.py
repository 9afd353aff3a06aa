"""Methods and constants that an edit gives to live classes, or takes from them."""

from __future__ import annotations

import ast
import gc
from abc import ABCMeta
from collections.abc import Iterator
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from flowdap.edits import Undefined, heap, syntax
from flowdap.edits.outline import Statement

if TYPE_CHECKING:
    from flowdap.edits.stage import Action, Stage


def bind(stage: Stage, name: str, binders: list[Statement]) -> Iterator[Action]:
    first = binders[0]
    for kind in heap.classes_of(stage.namespace, first.owner):
        attribute = mangle(kind, name.rpartition(".")[2])
        if first.kind == "function":
            for each in binders:  # a property comes in parts
                stage.assume(name, _method(stage, each, kind))
        elif type(kind) not in (type, ABCMeta) or issubclass(kind, tuple):
            reason = f"{kind.__name__} was built from its fields. Use a constant, or restart"
            raise stage.outline.refusal(first.node, reason)
        if attribute not in vars(kind):
            stage.notes += _held_methods(kind, attribute)
        value = stage.value(name)
        if hasattr(type(value), "__set_name__"):
            value.__set_name__(kind, attribute)
        yield partial(type.__setattr__, kind, attribute, value)
    if not stage.is_copy and "<" not in name and syntax.root(name) not in stage.namespace:
        raise Undefined(syntax.root(name))


def remove(stage: Stage, name: str) -> Iterator[Action]:
    owner, _, member = name.rpartition(".")
    for kind in heap.classes_of(stage.namespace, owner) if owner else ():
        if (attribute := mangle(kind, member)) in vars(kind):
            stage.notes += _held_methods(kind, attribute)
            yield partial(type.__delattr__, kind, attribute)


def mangle(owner: object, name: str) -> str:
    is_private = isinstance(owner, type) and name.startswith("__") and not name.endswith("__")
    return f"_{getattr(owner, '__name__', '').lstrip('_')}{name}" if is_private else name


def _held_methods(kind: type, attribute: str) -> Iterator[str]:
    """A method that was looked up before the edit is not looked up again."""
    home = next((each for each in kind.__mro__ if attribute in vars(each)), None)
    if home is None:
        return
    member = vars(home)[attribute]
    function = member.__func__ if type(member) in (classmethod, staticmethod) else member
    if type(function) is not FunctionType:
        return
    bound = (each.__self__ for each in gc.get_referrers(function) if type(each) is MethodType)
    classes = (each if type(member) is classmethod else type(each) for each in bound)
    if type(member) is staticmethod or any(kind in getattr(e, "__mro__", ()) for e in classes):
        old = f"{home.__name__}.{attribute}"
        yield (
            f"Whatever took {kind.__name__}.{attribute} before the edit, as an engine takes a UDF, "
            f"still calls the old {old}. Put the fix in {old} itself, or restart."
        )


def _method(stage: Stage, statement: Statement, kind: type) -> Any:
    node, text = statement.node, stage.text
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    place = syntax.place(node)
    free = ("__class__",) if text.code(place, stage.filename).co_freevars else ()
    code = text.code(place, stage.filename, free)
    stage.provide(code)
    method: Any = FunctionType(code, stage.namespace, closure=(CellType(kind),) * len(free))
    method.__defaults__, method.__kwdefaults__ = stage.defaults(text.definition(place), {})
    for decorator in reversed(node.decorator_list):
        with stage.blaming(decorator):
            method = stage.evaluate(decorator, statement.owner)(method)
    return method
