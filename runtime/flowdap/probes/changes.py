"""Where a variable, or an attribute of that name, may get a new value, and where it has one."""

from collections import defaultdict
from itertools import pairwise
from types import CodeType

from flowdap import cpython
from flowdap.probes.bytecode import Instruction
from flowdap.probes.expressions import local_names
from flowdap.probes.flow import Flow
from flowdap.probes.usage import variable_operations

_WRITES = ("STORE_", "DELETE_")
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")


def may_change(name: str, code: CodeType, flow: Flow) -> list[Instruction]:
    """Each assignment, deletion and call on a line that mentions the name, or an alias of it."""
    lines = _lines_about(name, code, flow)
    return [
        each
        for each, following in pairwise(flow.instructions)
        if each.line in lines and each in flow.depths and _can_be_followed(each, flow)
        if each.name.startswith(_WRITES)
        or (each.name in _CALLS and not following.name.startswith(_WRITES))
    ]


def bound_before(instruction: Instruction, code: CodeType, flow: Flow) -> set[int]:
    """The slots of the variables that have a value on every way to the instruction."""
    stores: defaultdict[int, set[Instruction]] = defaultdict(set)
    doubtful = set()
    for each in flow.instructions if cpython.LOAD_FAST_SKIPS_CHECK else ():
        for operation, slot, _ in variable_operations(each):
            if each.name in ("DELETE_FAST", "LOAD_FAST_AND_CLEAR"):
                doubtful.add(slot)
            elif operation == "STORE":
                stores[slot].add(each)
    assigned = {slot for slot in stores if not flow.can_reach(instruction, avoiding=stores[slot])}
    return (assigned | set(range(code.co_argcount))) - doubtful


def _lines_about(name: str, code: CodeType, flow: Flow) -> set[int | None]:
    """A local that is assigned on such a line may hold the same object, or a part of it."""
    names = {name}
    while True:
        lines = {each.line for each in flow.instructions if names & {*_names(each, code)}} - {None}
        assigned = {
            alias
            for each in flow.instructions
            if each.line in lines and each.name.startswith(("STORE_FAST", "STORE_DEREF"))
            for alias in _names(each, code)
        }
        if assigned <= names:
            return lines
        names |= assigned


def _names(instruction: Instruction, code: CodeType) -> list[str]:
    name, arg = instruction.name, instruction.arg
    if name.endswith("_DEREF"):
        return [local_names(code)[arg]]
    if name == "LOAD_ATTR":
        return [code.co_names[arg >> cpython.LOAD_ATTR_HAS_FLAG_BIT]]
    if name in ("STORE_ATTR", "DELETE_ATTR"):
        return [code.co_names[arg]]
    return [local_names(code)[slot] for _, slot, _ in variable_operations(instruction)]


def _can_be_followed(instruction: Instruction, flow: Flow) -> bool:
    if not flow.successors(instruction):
        return False
    depth = flow.depths[flow.successors(instruction)[0]]
    return instruction.handler is None or instruction.handler.depth <= depth
