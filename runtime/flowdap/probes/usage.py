"""What a function does with one of its parameters, read from its instructions."""

from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, Literal, NamedTuple

from flowdap import cpython
from flowdap.probes.bytecode import Instruction


class Access(NamedTuple):
    """One link of a path such as `row["user"].name` or `row.get("id")`."""

    kind: Literal["item", "get", "attribute"]
    key: object


Path = tuple[Access, ...]


class Use(NamedTuple):
    instruction: Instruction
    kind: Literal["rebind", "take", "copy", "write", "return"]
    """`take` hands the value at `path` to code that may do anything with it. `copy` hands on that
    value's members. `write` sets or deletes what is at `path`."""
    path: Path = ()


_SUBSCRIPT_OPERATOR = 26  # of BINARY_OP, since BINARY_SUBSCR was folded into it
_SEE_THE_FRAME = frozenset({"locals", "vars", "eval", "exec", "_getframe", "currentframe"})
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD", "LOAD"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD", "LOAD"),
    "STORE_FAST_LOAD_FAST": ("STORE", "LOAD"),
    "STORE_FAST_STORE_FAST": ("STORE", "STORE"),
}
_SINGLES = {
    **dict.fromkeys(("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW"), "LOAD"),
    **dict.fromkeys(("STORE_FAST", "DELETE_FAST", "LOAD_FAST_AND_CLEAR"), "STORE"),
}


def uses_of(name: str, code: CodeType, instructions: Sequence[Instruction]) -> list[Use] | None:
    """Every use of the parameter, or None if code that we cannot see can reach the variable."""
    if name in code.co_cellvars or _SEE_THE_FRAME.intersection(code.co_names):
        return None
    slot = code.co_varnames.index(name)
    uses = []
    for index, instruction in enumerate(instructions):
        for operation, touched, is_last in variable_operations(instruction):
            if touched != slot:
                continue
            if operation == "STORE":
                uses.append(Use(instruction, "rebind"))
            elif is_last:
                uses.append(_follow(instruction, code, instructions[index + 1 :]))
            else:
                uses.append(Use(instruction, "take"))
    return uses


def operations(code: CodeType, instructions: Sequence[Instruction]) -> list[tuple[str, Any]] | None:
    """The instructions in one vocabulary, pairs split. None if the code may look at its frame."""
    if _SEE_THE_FRAME.intersection(code.co_names):
        return None
    targets = {instruction.target for instruction in instructions}
    found: list[tuple[str, Any]] = []
    for instruction in instructions:
        if instruction in targets and found[-1][0] == "function":
            found[-1] = "LOAD_GLOBAL", None  # only one of the functions that may be called here
        if variables := [(name, slot) for name, slot, _ in variable_operations(instruction)]:
            found += variables
        elif instruction.name == "LOAD_GLOBAL" and instruction.arg & 1:
            found.append(("function", code.co_names[instruction.arg >> 1]))
        elif instruction.name == "COPY":
            found.append(("COPY", instruction.arg))
        elif instruction.name not in ("PRECALL", "NOP", "NOT_TAKEN"):
            found.append(_describe(instruction, code))
    return found


def variable_operations(instruction: Instruction) -> Iterator[tuple[str, int, bool]]:
    if instruction.name in _SINGLES:
        yield _SINGLES[instruction.name], instruction.arg, True
    elif instruction.name in _PAIRS:
        first, second = _PAIRS[instruction.name]
        yield first, instruction.arg >> 4, False
        yield second, instruction.arg & 0xF, True


def _follow(load: Instruction, code: CodeType, rest: Sequence[Instruction]) -> Use:
    """Follows the value that `load` pushed for as long as the next instructions pick from it."""
    path: Path = ()
    while True:
        match [_describe(instruction, code) for instruction in rest[:4]]:
            case [("constant", key), ("subscript", _), *_]:
                path, rest = (*path, Access("item", key)), rest[2:]
            case [("attribute", key), *_]:
                path, rest = (*path, Access("attribute", key)), rest[1:]
            case [("method", "get"), ("constant", key), ("call", 1), *_]:
                return Use(load, "take", (*path, Access("get", key)))
            case [("method", "get"), ("constant", key), ("constant", _), ("call", 2)]:
                return Use(load, "take", (*path, Access("get", key)))
            case [("constant", key), ("STORE_SUBSCR" | "DELETE_SUBSCR", _), *_]:
                return Use(load, "write", (*path, Access("item", key)))
            case [("set attribute", key), *_]:
                return Use(load, "write", (*path, Access("attribute", key)))
            case [("DICT_UPDATE", _), *_]:
                return Use(load, "copy", path)
            case [("RETURN_VALUE", _), *_]:
                return Use(load, "return", path)
            case _:
                return Use(load, "take", path)


def _describe(instruction: Instruction, code: CodeType) -> tuple[str, object]:
    """One vocabulary for what each version of the interpreter spells differently."""
    name, arg = instruction.name, instruction.arg
    match name:
        case "LOAD_CONST":
            return "constant", code.co_consts[arg]
        case "LOAD_SMALL_INT":
            return "constant", arg
        case "BINARY_SUBSCR" | "BINARY_OP" if name != "BINARY_OP" or arg == _SUBSCRIPT_OPERATOR:
            return "subscript", None
        case "LOAD_ATTR" if cpython.LOAD_ATTR_HAS_FLAG_BIT:
            return "method" if arg & 1 else "attribute", code.co_names[arg >> 1]
        case "LOAD_ATTR":
            return "attribute", code.co_names[arg]
        case "LOAD_METHOD":
            return "method", code.co_names[arg]
        case "STORE_ATTR" | "DELETE_ATTR":
            return "set attribute", code.co_names[arg]
        case "PRECALL" | "CALL":
            return "call", arg
    return name, None
