"""Code objects: finding the one that a place in the source gave, and fitting it to a closure."""

import ast
import dis
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import TypedDict

from flowdap.edits import EditError, syntax
from flowdap.probes.bytecode import Instruction, assemble, disassemble

_USES_SLOT = frozenset(dis.opname[opcode] for opcode in [*dis.hasfree, *dis.haslocal])


class Mark(TypedDict):
    """What tells a lambda from the others on its line."""

    span: list[int]
    """Of its body: line, column, end line and end column."""
    constant: str | None


def walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk(constant)


class Places:
    """The functions of one version of a file. A code object knows its line but not its column."""

    def __init__(self, marks: Iterable[tuple[str, Mark]]) -> None:
        self._by_line: dict[str, dict[str, Mark]] = {}
        for place, mark in marks:
            self._by_line.setdefault(place.rpartition(":")[0], {})[place] = mark

    def of(self, code: CodeType) -> list[str]:
        """More than one only for lambdas that cannot be told apart."""
        marks = self._by_line.get(f"{code.co_name}:{code.co_firstlineno}", {})
        if len(marks) < 2:
            return [*marks]
        used = [
            ([line, column or 0], [end_line, end_column])
            for line, end_line, column, end_column in code.co_positions()
            if line and end_line and end_column
        ]
        if not used:  # 3.12 gives no position to a lambda that returns a constant
            constant = f"{sorted(code.co_varnames)} {code.co_consts[-1:]}"
            return [place for place in marks if marks[place]["constant"] == constant] or [*marks]
        around = [
            (span, place)
            for place, span in ((place, marks[place]["span"]) for place in marks)
            if all(span[:2] <= start and end <= span[2:] for start, end in used)
        ]
        return [max(around)[1]] if around else [*marks]  # the innermost starts last


def mark(function: syntax.Function) -> Mark:
    node = function.body if isinstance(function, ast.Lambda) else function
    constant = None
    if isinstance(node, ast.expr):
        parameters = (each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg))
        with suppress(ValueError, TypeError):
            constant = f"{sorted(parameters)} {(ast.literal_eval(node),)}"
    span = [node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0]
    return Mark(span=span, constant=constant)


def where(code: CodeType) -> str:
    return f"{code.co_filename.rpartition('/')[2]}:{code.co_firstlineno}"


@lru_cache(maxsize=4096)
def globals_used(code: CodeType) -> frozenset[str]:
    return frozenset(
        instruction.argval
        for each in walk(code)
        for instruction in dis.get_instructions(each)
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )


def with_free_variables(code: CodeType, names: tuple[str, ...]) -> CodeType:
    """`code` for a closure that holds `names`, which may be more than it needs."""
    if code.co_freevars == names:
        return code
    if missing := [name for name in code.co_freevars if name not in names]:
        needed, remedy = repr(missing[0]), "Use a constant, or restart"
        if missing[0] == "__class__":
            needed, remedy = "super()", "Name the base class, as in Base.method(self)"
        raise EditError(
            f"{where(code)}: {code.co_name} now needs {needed} from around it, "
            f"which the live function did not capture. {remedy}"
        )
    first = len({*code.co_varnames, *code.co_cellvars})
    moved = {first + at: first + names.index(name) for at, name in enumerate(code.co_freevars)}
    instructions = [each for each in disassemble(code) if each.name != "COPY_FREE_VARS"]
    for each in instructions:
        if each.name.count("_FAST") == 2:  # two slots in one argument
            slots = [moved.get(slot, slot) for slot in divmod(each.arg, 16)]
            if max(slots) > 15:
                raise EditError(
                    f"{where(code)}: {code.co_name} no longer fits its closure. Move the new "
                    "lines to a function of their own"
                )
            each.arg = slots[0] << 4 | slots[1]
        elif each.name in _USES_SLOT:
            each.arg = moved.get(each.arg, each.arg)
    prologue = Instruction("COPY_FREE_VARS", len(names))
    return assemble([prologue, *instructions], code, co_freevars=names)
