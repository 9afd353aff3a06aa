"""Tells commands from Python, and whole statements from the beginnings of them."""

import ast
import codeop
import re
import warnings
from collections.abc import Container

_WORD_AND_REST = re.compile(r"(\w+|\?)(?:\s+(.*))?", re.DOTALL)
_EDIT = "%edit"
_TAKE_PYTHON = frozenset({"p", "pp"})
_LEAVING = frozenset({"exit()", "quit()"})
_NOT_PYTHON = SyntaxError, ValueError, OverflowError, RecursionError, MemoryError


def split_command(text: str, names: Container[str]) -> tuple[str, str] | None:
    """A command's name and argument. None for Python such as `n = 3`, `c.x` or `s + 1`."""
    if text.strip() in _LEAVING:
        return "quit", ""
    found = _WORD_AND_REST.fullmatch(text.strip())
    if not found or found[1] not in names:
        return None
    name, argument = found[1], found[2] or ""
    statement = _first_statement(text.strip()) if argument else None
    # `p -x` and `p [x]` are Python too, but hardly meant as that.
    if statement is None or (name in _TAKE_PYTHON and isinstance(statement, ast.Expr)):
        return name, argument
    return None


def is_unfinished(text: str) -> bool:
    """As at Python's own prompt, a block goes on until an empty line."""
    if text.strip() == _EDIT:
        return "\n" not in text
    text = text.lstrip().removeprefix(_EDIT)
    head, newline, last = text.lstrip().removeprefix("!").lstrip().rpartition("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            return codeop.compile_command(head + newline + last.rstrip()) is None
    except _NOT_PYTHON:
        return False


def _first_statement(text: str) -> ast.stmt | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body[0]
    except _NOT_PYTHON:
        return None
