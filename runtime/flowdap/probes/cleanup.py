"""Lines at which an exception from outside would skip clean-up, and so leak a lock."""

from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

from flowdap.probes.bytecode import Instruction, disassemble
from flowdap.probes.flow import Flow

_MATCHES = frozenset({"CHECK_EXC_MATCH", "CHECK_EG_MATCH"})


class Delicate(NamedTuple):
    cleaning: frozenset[int | None]
    """The headers of `with` statements and the bodies of `finally` clauses."""
    unguarded: frozenset[int | None]
    """The headers of `try` statements, which no handler covers."""
    acquiring: frozenset[int | None]
    """Those just before such a header: once begun, they may have taken what `finally` frees."""


@lru_cache(maxsize=256)
def delicate_lines(code: CodeType) -> Delicate:
    instructions = disassemble(code)
    flow = Flow(instructions)
    cleaning: set[int | None] = set()
    for start, first in pairwise(instructions):
        is_bare_except = first.name == "POP_TOP"
        if start.name == "PUSH_EXC_INFO" and not is_bare_except and not _matches(first, flow):
            cleaning |= _lines_of_handler(start, flow)
    unguarded = _try_headers(instructions)
    acquiring = {last.line for last, header in pairwise(instructions) if header.line in unguarded}
    return Delicate(frozenset(cleaning), frozenset(unguarded), frozenset(acquiring))


def _try_headers(instructions: list[Instruction]) -> set[int | None]:
    """`while True:` looks like one, but may be the only way out from under a bare `except:`."""
    jumps = [each for each in instructions if each.name == "JUMP_BACKWARD"]
    looping = {each.line for each in jumps} | {each.target.line for each in jumps if each.target}
    headers: set[int | None] = set()
    for header, body in reversed(list(pairwise(instructions))):
        is_nested = body.name == "NOP" and body.line in headers and header.line not in looping
        if header.name == "NOP" and (is_nested or body.handler not in (None, header.handler)):
            headers.add(header.line)
    return headers


def _matches(instruction: Instruction, flow: Flow) -> bool:
    """Whether a handler begins by testing the exception's type, as an `except` clause does."""
    while instruction.name not in _MATCHES:
        if len(successors := flow.successors(instruction)) != 1 or instruction.target:
            return False
        instruction = successors[0]
    return True


def _lines_of_handler(start: Instruction, flow: Flow) -> set[int | None]:
    """The compiler writes clean-up twice, and this copy has the same lines as the usual one."""
    seen: set[Instruction] = set()
    pending = [start]
    while pending:
        if (instruction := pending.pop()) not in seen:
            seen.add(instruction)
            if instruction.name != "POP_EXCEPT":
                pending += flow.successors(instruction)
    return {instruction.line for instruction in seen}
