"""`super()` in a live method that has no `__class__` cell, and cannot be given one.

The method reads its class from a hidden global. Unlike a constant in its code, that travels with
a pickled function.
"""

import ast

from flowdap.edits import syntax

_SUPER = "<super>"


def hidden_globals(owner: str, kind: type) -> dict[str, object]:
    return {_SUPER: super, _name_of_class(owner): kind}


def uses_class(function: syntax.Function) -> bool:
    return any(getattr(each, "id", None) in ("super", "__class__") for each in ast.walk(function))


def rewritten(source: str, place: str, owner: str) -> ast.Module:
    """The file, in which the method at `place` needs no cell."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, syntax.Function) and syntax.place(node) == place:
            _rewrite(node, None, _name_of_class(owner))
    return ast.fix_missing_locations(tree)


def _name_of_class(owner: str) -> str:
    return f"<class {owner.replace('.', ' ')}>"


def _rewrite(node: ast.AST, first: str | None, kind: str) -> None:
    match node:
        case ast.ClassDef():  # its methods have a cell of their own
            return
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            first = next((each.arg for each in node.args.posonlyargs + node.args.args), None)
        case ast.Call(ast.Name("super"), [], []) if first:
            node.args = [ast.Name(kind, ast.Load()), ast.Name(first, ast.Load())]
        case ast.Name("super"):  # the name alone makes the compiler ask for the cell
            node.id = _SUPER
        case ast.Name("__class__"):
            node.id = kind
    for child in ast.iter_child_nodes(node):
        _rewrite(child, first, kind)
