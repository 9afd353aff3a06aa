"""Proves from a UDF's instructions that a call cannot have changed an argument so far.

The argument, and whatever is picked from it, is followed through the value stack and the locals,
along each path that may have been taken. Any use that is not known to be harmless ends the proof.
"""

from collections.abc import Callable, Iterator
from types import CodeType
from typing import Literal

from flowdap import udfs
from flowdap.probes.bytecode import Instruction, disassemble
from flowdap.probes.flow import Edge, Flow
from flowdap.probes.usage import operations, variable_operations
from flowdap.snapshots.makeup import Makeup

Standing = Literal["failed", "stopped", "calling"]
"""The frame has raised, is held itself, or waits for a frame that is held."""

_Places = frozenset[int]
_State = tuple[Instruction, _Places, _Places, _Places]
"""Before an instruction: the stack slots and the locals that may hold a part of the argument, and
the stack slots that hold a part's `get` method."""

_MAX_STATES = 50_000
_POP_NOTHING = (
    *("COPY_FREE_VARS", "JUMP_BACKWARD", "JUMP_FORWARD", "KW_NAMES", "LOAD_CONST", "LOAD_DEREF"),
    *("LOAD_GLOBAL", "LOAD_SMALL_INT", "NOP", "NOT_TAKEN", "PUSH_NULL"),
)
_PUSH_ONE = (
    *("BINARY_", "BUILD_", "CALL", "COMPARE_OP", "CONTAINS_OP", "CONVERT_VALUE", "FORMAT_"),
    *("IS_OP", "LOAD_ATTR", "TO_BOOL", "UNARY_"),
)


class _Touched(Exception):
    pass


def _has_handlers(code: CodeType) -> bool:
    """Other than those that guard the conditions of breakpoints."""
    return bool((udfs.debugger.pristine(code) if udfs.debugger else code).co_exceptiontable)


class History:
    """What a frame may have run by the time it has been unwound from where it stands."""

    def __init__(self, code: CodeType, offset: int, standing: Standing) -> None:
        self._code = code
        instructions = disassemble(code)
        self._flow = flow = Flow(instructions)
        self._sees_its_frame = operations(code, instructions) is None
        here = [each for each in instructions if each.offset <= offset][-1]
        self._ran = flow.before([Edge(here, here, "next")])
        if standing == "failed":
            # Handlers have run since, and the offset does not show it.
            self._ran |= self._onward([here.handler.target] if here.handler else [], lambda _: True)
        elif _has_handlers(code):  # it may run on, so as to leak no lock
            self._ran |= self._onward([here], lambda _: True)
        elif standing == "calling":  # the callee may swallow the abandonment
            self._ran |= self._onward([here], lambda each: each.line in (here.line, None))

    def spares(self, parameter: str, value: object) -> bool:
        code = self._code
        named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if self._sees_its_frame or parameter not in named or parameter in code.co_cellvars:
            return False
        makeup, nowhere = Makeup(value), frozenset[int]()
        first = self._flow.instructions[0], nowhere, frozenset({named.index(parameter)}), nowhere
        pending: list[_State] = [first]
        seen: set[_State] = set()
        try:
            while pending and len(seen) < _MAX_STATES:
                if (state := pending.pop()) not in seen and state[0] in self._ran:
                    seen.add(state)
                    pending += self._after(state, makeup)
        except _Touched:
            return False
        return not pending

    def _onward(
        self, pending: list[Instruction], is_within: Callable[[Instruction], bool]
    ) -> set[Instruction]:
        found: set[Instruction] = set()
        while pending:
            if (each := pending.pop()) not in found and is_within(each):
                found.add(each)
                pending += self._flow.successors(each)
                pending += [each.handler.target] if each.handler else []
        return found

    def _after(self, state: _State, makeup: Makeup) -> Iterator[_State]:
        instruction, stack, variables, getters = state
        if handler := instruction.handler:
            kept = frozenset(range(handler.depth))
            yield handler.target, stack & kept, variables, getters & kept
        if not (successors := self._flow.successors(instruction)) and stack:
            raise _Touched
        for following in successors:
            yield following, *self._step(state, self._flow.depths[following], makeup)

    def _step(self, state: _State, after: int, makeup: Makeup) -> tuple[_Places, _Places, _Places]:
        instruction, stack, variables, getters = state
        name, depth = instruction.name, self._flow.depths[instruction]
        top = depth - 1
        if moves := list(variable_operations(instruction)):
            if name in ("DELETE_FAST", "LOAD_FAST_AND_CLEAR"):
                return (
                    stack | {depth} if instruction.arg in variables and after > depth else stack,
                    variables,
                    getters,
                )
            for move, slot, _ in moves:
                if move == "LOAD":
                    top += 1
                    stack |= {top} if slot in variables else set()
                else:
                    variables = variables | {slot} if top in stack else variables - {slot}
                    stack, top = stack - {top}, top - 1
            return stack, variables, getters
        if not (stack or getters) or name.startswith(_POP_NOTHING):
            return stack, variables, getters
        if name in ("COPY", "SWAP") and not getters:
            other = depth - instruction.arg
            if name == "COPY":
                return stack | {depth} if other in stack else stack, variables, getters
            swap = {top: other, other: top}
            return frozenset(swap.get(each, each) for each in stack), variables, getters
        kind, detail = (operations(self._code, [instruction]) or [(name, None)])[0]
        if kind in ("attribute", "method"):
            lowest = top
        elif name == "PRECALL":
            lowest = depth - instruction.arg - 2
        elif name.startswith(("POP_JUMP", "POP_TOP")):
            lowest = after
        else:
            lowest = after - 1 if name.startswith(_PUSH_ONE) else 0
        below = frozenset(range(lowest))
        taken, results = stack - below, frozenset(range(lowest, after))
        if getters - below:
            if taken or name not in ("PRECALL", "CALL"):
                raise _Touched
            if name == "PRECALL":
                return stack, variables, getters
            return stack if makeup.is_flat else stack | results, variables, getters & below
        stack &= below
        if not taken or name in ("POP_TOP", "IS_OP") or name.endswith("_NONE"):
            return stack, variables, getters
        if (kind, detail) == ("method", "get") and makeup.is_built_in:
            return stack, variables, getters | results
        if kind in ("attribute", "method") and makeup.has_plain_attribute(str(detail)):
            return stack | results, variables, getters
        if kind == "subscript" and taken == {lowest} and makeup.has_plain_items:
            return stack if makeup.is_flat else stack | results, variables, getters
        is_test = name.startswith(("CONTAINS_OP", "POP_JUMP", "TO_BOOL")) and taken == {top}
        if is_test and makeup.is_built_in:
            return stack, variables, getters
        raise _Touched
