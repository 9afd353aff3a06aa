"""Breakpoints compiled into copies of the user's code. Nothing here knows of sockets or threads."""

import warnings
from types import CodeType
from typing import Any

GENERATED_FILENAME = "<flowdap>"

ENTRY = 0
"""In place of a line number: once per call, before the first statement."""

RETURN = -2
"""In place of a line number: as the function returns, after any clean-up."""

AFTER_CHANGES = -1
"""In place of a line number: after each instruction that may change some variable."""


def compile_quietly(source: Any, mode: str) -> CodeType:
    # A SyntaxWarning, as for `x is 1`, would land on the job's stderr.
    with warnings.catch_warnings(action="ignore"):
        code: CodeType = compile(source, GENERATED_FILENAME, mode, dont_inherit=True)
    return code
