"""Names a piece of the user's code in a way that outlasts edits and versions of Python."""

import ast
import difflib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from flowdap import udfs
from flowdap.edits.syntax import first_line

Def = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Def | ast.Lambda | ast.ClassDef


class Found(NamedTuple):
    qualname: str
    node: Definition
    enclosing: tuple[Def, ...]
    """The functions around it, innermost first."""


def pristine(code: CodeType) -> CodeType:
    return udfs.debugger.pristine(code) if udfs.debugger else code


def qualname_of(code: CodeType) -> str:
    """Without comprehensions, which only some versions of Python count as scopes."""
    parts = code.co_qualname.split(".")
    return ".".join(p for p in parts if not p.endswith(("comp>", "<genexpr>")))


def definitions(node: ast.AST, prefix: str = "", around: tuple[Def, ...] = ()) -> Iterator[Found]:
    if not isinstance(node, Definition):
        for child in ast.iter_child_nodes(node):
            yield from definitions(child, prefix, around)
        return
    qualname = prefix + getattr(node, "name", "<lambda>")
    yield Found(qualname, node, around)
    inside = qualname + ("." if isinstance(node, ast.ClassDef) else ".<locals>.")
    body = node.body if isinstance(node.body, list) else [node.body]
    for child in ast.iter_child_nodes(node):
        if child in body:
            yield from definitions(
                child, inside, (node, *around) if isinstance(node, Def) else around
            )
        else:
            yield from definitions(child, prefix, around)


def distance(node: Definition, code: CodeType) -> tuple[int, int]:
    """Least for the node that `code` was compiled from. Lambdas may share a line."""
    line = first_line(node)
    start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    spots = [(row, column) for row, _, column, last in code.co_positions() if row and last]
    return abs(line - code.co_firstlineno), -any(start <= spot < end for spot in spots)


def outline(node: Definition) -> str:
    return ast.unparse(node) if isinstance(node, ast.Lambda) else node.name


def namesakes(file: str, code: CodeType) -> tuple[list[str], int]:
    """Outlines of the definitions in `file` that share the code's name, and which one it is."""
    with suppress(OSError, SyntaxError, ValueError):
        return _namesakes(file, os.stat(file).st_mtime_ns, code, qualname_of(code))
    return [""], 0


@lru_cache(maxsize=1024)
def _namesakes(file: str, version: int, code: CodeType, qualname: str) -> tuple[list[str], int]:
    nodes = [each.node for each in _parse(file, version) if each.qualname == qualname]
    index = min(range(len(nodes)), key=lambda i: distance(nodes[i], code))
    return list(map(outline, nodes)), index


def follow(before: list[str], index: int, after: list[str]) -> int | None:
    """Where `before[index]` is in `after`, though it may have been edited, and others added."""
    if after.count(before[index]) == before.count(before[index]) == 1:
        return after.index(before[index])
    for _, start, stop, low, high in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if start <= index < stop:
            if stop - start == high - low:
                return low + index - start
            closest = difflib.get_close_matches(before[index], after[low:high], 1, cutoff=0.5)
            return after.index(closest[0], low) if closest else None
    return None


@lru_cache(maxsize=64)
def _parse(file: str, version: int) -> list[Found]:
    with open(file, "rb") as source:
        return list(definitions(ast.parse(source.read())))
