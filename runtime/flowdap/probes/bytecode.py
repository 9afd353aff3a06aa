"""A code object as a list of instructions that can be edited, and back."""

from __future__ import annotations

import dis
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from types import CodeType
from typing import Any, NamedTuple

from flowdap import cpython

Position = tuple[int | None, int | None, int | None, int | None]
"""Line, end line, column and end column."""

_JUMPS = frozenset(dis.opname[opcode] for opcode in dis.hasjrel)
_EXTENDED_ARG = dis.opmap["EXTENDED_ARG"]


class Handler(NamedTuple):
    """Where an exception goes, and how much of the value stack survives it."""

    target: Instruction
    depth: int
    pushes_offset: bool


class Instruction:
    __slots__ = ("arg", "handler", "name", "offset", "position", "target")

    def __init__(
        self,
        name: str,
        arg: int = 0,
        position: Position = (None, None, None, None),
        target: Instruction | None = None,
    ) -> None:
        self.name = name
        self.arg = arg
        self.position = position
        self.target = target
        self.handler: Handler | None = None
        self.offset = 0
        """In bytes, as `f_lasti` counts, as of the last `disassemble` or `assemble`."""

    @property
    def line(self) -> int | None:
        return self.position[0]

    @property
    def points_backward(self) -> bool:
        return "BACKWARD" in self.name or self.name == "END_ASYNC_FOR"


def disassemble(code: CodeType) -> list[Instruction]:
    raw = code.co_code
    positions = list(code.co_positions())
    by_offset: dict[int, Instruction] = {}
    jumps: list[tuple[Instruction, int]] = []
    start = offset = arg = 0
    while offset < len(raw):
        name, arg = dis.opname[raw[offset]], arg << 8 | raw[offset + 1]
        position = positions[offset // 2]
        offset += 2 + 2 * cpython.cache_entries(name)
        if name == "EXTENDED_ARG":
            continue
        instruction = by_offset[start] = Instruction(name, arg, position)
        instruction.offset = start
        if name in _JUMPS:
            jumps.append((instruction, offset + 2 * (-arg if instruction.points_backward else arg)))
        start, arg = offset, 0
    for instruction, destination in jumps:
        instruction.target = by_offset[destination]
    for entry in cpython.exception_entries(code):
        handler = Handler(by_offset[entry.target], entry.depth, entry.lasti)
        for covered in range(entry.start, entry.end, 2):
            if covered in by_offset:
                by_offset[covered].handler = handler
    return list(by_offset.values())


def assemble(instructions: Sequence[Instruction], like: CodeType, **changes: Any) -> CodeType:
    """A copy of `like` with these instructions and any other `changes`."""
    _resolve_jumps(instructions)
    return like.replace(
        co_code=b"".join(map(_encode, instructions)),
        co_linetable=bytes(_line_table(instructions, like.co_firstlineno)),
        co_exceptiontable=bytes(_exception_table(instructions)),
        **changes,
    )


def _prefixes(instruction: Instruction) -> int:
    return max(instruction.arg.bit_length() - 1, 0) // 8


def _units(instruction: Instruction) -> int:
    return _prefixes(instruction) + 1 + cpython.cache_entries(instruction.name)


def _resolve_jumps(instructions: Sequence[Instruction]) -> None:
    jumps = [(jump, jump.target) for jump in instructions if jump.target is not None]
    for jump, _ in jumps:
        jump.arg = 0
    # A jump that outgrows a byte lengthens others. Sizes only grow, so this settles.
    settled = False
    while not settled:
        offset = 0
        for instruction in instructions:
            instruction.offset = offset
            offset += 2 * _units(instruction)
        settled = True
        for jump, target in jumps:
            units = _units(jump)
            jump.arg = abs((target.offset - jump.offset) // 2 - units)
            settled = settled and _units(jump) == units


def _encode(instruction: Instruction) -> bytes:
    *high, low = instruction.arg.to_bytes(_prefixes(instruction) + 1)
    prefixes = b"".join(bytes((_EXTENDED_ARG, byte)) for byte in high)
    caches = bytes(2 * cpython.cache_entries(instruction.name))
    return prefixes + bytes((dis.opmap[instruction.name], low)) + caches


# The two formats below are those of CPython's InternalDocs: code_objects.md, exception_handling.md.

_LONG_FORM, _NO_LOCATION = 14, 15


def _line_table(instructions: Sequence[Instruction], current_line: int) -> Iterator[int]:
    for position, group in groupby(instructions, key=lambda instruction: instruction.position):
        line, end_line, *columns = position
        for remaining in range(sum(map(_units, group)), 0, -8):
            form = _NO_LOCATION if line is None else _LONG_FORM
            yield 0x80 | form << 3 | min(remaining, 8) - 1
            if line is None:
                continue
            delta, current_line = line - current_line, line
            yield from _little_varint(abs(delta) << 1 | (delta < 0))
            yield from _little_varint((end_line or line) - line)
            for column in columns:
                yield from _little_varint(0 if column is None else column + 1)


def _exception_table(instructions: Sequence[Instruction]) -> Iterator[int]:
    for handler, group in groupby(instructions, key=lambda instruction: instruction.handler):
        if handler is None:
            continue
        covered = list(group)
        first, *rest = _big_varint(covered[0].offset // 2)
        yield from (0x80 | first, *rest)
        yield from _big_varint(sum(map(_units, covered)))
        yield from _big_varint(handler.target.offset // 2)
        yield from _big_varint(handler.depth << 1 | handler.pushes_offset)


def _sextets(value: int) -> list[int]:
    return [value >> shift & 0x3F for shift in range(0, max(value.bit_length(), 1), 6)]


def _chained(sextets: list[int]) -> list[int]:
    return [0x40 | sextet for sextet in sextets[:-1]] + sextets[-1:]


@cache
def _little_varint(value: int) -> list[int]:
    return _chained(_sextets(value))


def _big_varint(value: int) -> list[int]:
    return _chained(_sextets(value)[::-1])
