"""Methods and constants that an edit gives to live classes, or takes from them."""

from __future__ import annotations

import ast
from abc import ABCMeta
from collections.abc import Iterator
from functools import partial
from types import CellType, FunctionType
from typing import TYPE_CHECKING, Any

from flowdap.edits import Undefined, heap, syntax
from flowdap.edits.heap import Namespace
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
            raise stage.outline.refusal(first.node, f"{kind.__name__} was built from its fields")
        value = stage.value(name)
        if hasattr(type(value), "__set_name__"):
            value.__set_name__(kind, attribute)
        yield partial(type.__setattr__, kind, attribute, value)
    if not stage.is_copy and "<" not in name and syntax.root(name) not in stage.namespace:
        raise Undefined(syntax.root(name))


def remove(namespace: Namespace, name: str) -> Iterator[Action]:
    owner, _, member = name.rpartition(".")
    for kind in heap.classes_of(namespace, owner) if owner else ():
        if (attribute := mangle(kind, member)) in vars(kind):
            yield partial(type.__delattr__, kind, attribute)


def mangle(owner: object, name: str) -> str:
    is_private = isinstance(owner, type) and name.startswith("__") and not name.endswith("__")
    return f"_{getattr(owner, '__name__', '').lstrip('_')}{name}" if is_private else name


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
