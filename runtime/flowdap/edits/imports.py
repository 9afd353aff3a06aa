"""What an import statement refers to, without running it."""

import ast
import os
import sys
from functools import lru_cache
from importlib.util import resolve_name

from flowdap.edits import heap, syntax


def target(node: ast.stmt, package: str | None) -> str:
    """The dotted name of what an import of one name binds."""
    assert isinstance(node, ast.Import | ast.ImportFrom)
    [alias] = node.names
    if isinstance(node, ast.Import):
        return alias.name if alias.asname else syntax.root(alias.name)
    return f"{source(node, package)}.{alias.name}"


def source(node: ast.ImportFrom, package: str | None) -> str:
    try:
        return resolve_name("." * node.level + (node.module or ""), package)
    except ImportError:
        return ""


def modules(node: ast.stmt, package: str | None) -> list[str]:
    """The modules that the bound name may lead to, or come from."""
    if isinstance(node, ast.ImportFrom):
        return [source(node, package), target(node, package)]
    assert isinstance(node, ast.Import)
    return [node.names[0].name]


def file_of(module: str, edited: tuple[str, ...]) -> str | None:
    """A worker may hold copies of a module's constants and never have imported it."""
    if (loaded := heap.module_namespace(module)) is not None:
        return loaded.get("__file__")
    return _search(module, edited)


@lru_cache(maxsize=4096)
def _search(module: str, edited: tuple[str, ...]) -> str | None:
    stem = module.replace(".", os.sep)
    endings = f"{os.sep}{stem}.py", f"{os.sep}{stem}{os.sep}__init__.py"
    on_path = (os.path.abspath(folder) + ending for folder in sys.path for ending in endings)
    known = (path for path in edited if path.endswith(endings))
    return next(known, None) or next(filter(os.path.isfile, on_path), None)
