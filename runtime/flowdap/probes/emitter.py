"""The instructions that a probe becomes."""

import ast
import builtins
import dis
import sys
from collections.abc import Mapping
from functools import partial
from types import CodeType
from typing import Any

from flowdap import cpython
from flowdap.probes import expressions
from flowdap.probes.bytecode import Handler, Instruction, disassemble
from flowdap.probes.flow import Flow
from flowdap.probes.probe import Probe

_HOOK_LINE = 2
"""A statement is compiled with its hook's call on a line of its own, to tell the two apart."""

_USES_A_CONSTANT = frozenset(dis.opname[opcode] for opcode in dis.hasconst)
_USES_A_NAME = frozenset(dis.opname[opcode] for opcode in dis.hasname)
_NEEDS_A_SCOPE = (
    *(ast.Lambda, ast.NamedExpr),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


class Hook(partial[Any]):
    """A constant through which probed code calls its probe."""

    def __reduce__(self) -> tuple[Any, ...]:
        # If probed code is ever pickled, it must load without flowdap and do nothing.
        return getattr, ("", "format")


def _with_caller(method: Any, *args: object, is_finalizing: Any = sys.is_finalizing) -> object:
    """A late finalizer may come here when this module's globals have been cleared."""
    return None if is_finalizing() else method(cpython.get_frame(1), *args)


class Emitter:
    """Turns probes into instructions for one host, whose tables it extends."""

    def __init__(self, host: CodeType, instructions: list[Instruction]) -> None:
        self.constants = list(host.co_consts)
        self.names = list(host.co_names)
        self.stack_needed = 0
        self._host = host
        self._slots = expressions.local_names(host)
        self._cells = set(host.co_cellvars + host.co_freevars)
        # An inlined comprehension borrows these slots, so their names mean two things.
        self._borrowed = {
            self._slots[each.arg] for each in instructions if each.name == "LOAD_FAST_AND_CLEAR"
        }

    def emit(
        self, probe: Probe, depth: int, like: Instruction, then: Instruction, bound: set[int]
    ) -> list[Instruction]:
        """Instructions that run the probe, as if part of `like`, and go on to `then`.

        `bound` has the slots of variables that are sure to have a value there.
        """
        condition = self._inline(probe.condition, probe)
        if (condition or not probe.condition) and (screen := self._inline(probe.screen, probe)):
            condition = ast.BoolOp(ast.And(), [condition, screen]) if condition else screen
        if condition is None:
            method = probe.fire if probe.condition is None else probe.check
            emitted = self._translate(ast.parse("__hook__()"), then, __hook__=method)
        else:
            test = ast.Module([ast.If(condition, ast.parse("__hook__()").body, [])], [])
            hooks = {"__hook__": probe.fire, "__row__": probe.find_row, **probe.helpers}
            emitted = self._translate(test, then, probe.names, **hooks)
            rescue = self._translate(ast.parse("__hook__(__error__)"), then, __hook__=probe.fail)
            rescue.insert(-1, Instruction("POP_TOP"))
            # `fire` is left uncovered: what it raises is meant for the user's code.
            for instruction in emitted:
                if instruction.line != _HOOK_LINE:
                    instruction.handler = Handler(rescue[0], depth, pushes_offset=False)
            emitted += rescue
        for instruction in emitted:
            if instruction.name == "LOAD_FAST_CHECK" and instruction.arg in bound:
                instruction.name = cpython.LOAD_BOUND_VARIABLE
            instruction.position = like.position
            instruction.handler = instruction.handler or like.handler
        return emitted

    def _inline(self, test: str | None, probe: Probe) -> ast.expr | None:
        """The test as an expression that can run in the host's own frame, if it can."""
        if test is None:
            return None
        if probe.names is not None:
            return expressions.parse(test)
        tree = expressions.mangle(expressions.parse(test), self._host)
        names = expressions.names_in(tree)
        if names & self._borrowed or any(self._cannot_inline(e, probe) for e in ast.walk(tree)):
            return None
        if expressions.ROW in names and not expressions.has_own_row(self._host):
            inlined: ast.expr = _RowAsCall().visit(tree)
            return inlined
        return tree

    def _cannot_inline(self, node: ast.AST, probe: Probe) -> bool:
        match node:
            # The callee might lead back to this probe, which only `check` is guarded against.
            case ast.Call(func=ast.Name(id=name)):
                return not (hasattr(builtins, name) or name in probe.helpers)
            case ast.Attribute(attr=name):
                return name == self._host.co_name
        return isinstance(node, _NEEDS_A_SCOPE)

    def _translate(
        self,
        module: ast.Module,
        then: Instruction,
        given: Mapping[str, object] | None = None,
        **hooks: Any,
    ) -> list[Instruction]:
        """Compiles a statement as a module, where every name is a LOAD_NAME, and moves it here."""
        for node in ast.walk(module):
            _set_line(node, _HOOK_LINE - 1)
        for node in ast.walk(_hook_call(module)):
            _set_line(node, _HOOK_LINE)
        code = expressions.compile_tree(module, "exec")
        whole = disassemble(code)
        depths = {} if given is None else Flow(whole).depths
        instructions = _redirect_returns(whole[1:], then)
        first_constant, first_name = len(self.constants), len(self.names)
        self.constants += code.co_consts
        self.names += code.co_names
        self.stack_needed = max(self.stack_needed, code.co_stacksize + 1)
        for instruction in instructions:
            if instruction.name == "LOAD_NAME":
                name, index = code.co_names[instruction.arg], first_name + instruction.arg
                if given is None or name in hooks:
                    instruction.name, instruction.arg = self._load(name, index, hooks)
                else:
                    instruction.name, instruction.arg = self._give(name, given, depths[instruction])
            elif instruction.name in _USES_A_CONSTANT:
                instruction.arg += first_constant
            elif instruction.name in _USES_A_NAME:
                instruction.arg += first_name << cpython.LOAD_ATTR_HAS_FLAG_BIT
        return instructions

    def _give(self, name: str, given: Mapping[str, object], depth: int) -> tuple[str, int]:
        if name == "value":
            return "COPY", depth + 1
        self.constants.append(given[name] if name in given else getattr(builtins, name))
        return "LOAD_CONST", len(self.constants) - 1

    def _load(self, name: str, index: int, hooks: dict[str, Any]) -> tuple[str, int]:
        if name in hooks:
            self.constants.append(Hook(_with_caller, hooks[name]))
            return "LOAD_CONST", len(self.constants) - 1
        if name == "__error__":
            return "COPY", 3  # from under the hook and the slot for its `self`
        if not cpython.is_function(self._host):
            return "LOAD_NAME", index
        if name in self._cells:
            return "LOAD_DEREF", self._slots.index(name)
        if name in self._slots:
            checked = "LOAD_FAST_CHECK" if cpython.LOAD_FAST_SKIPS_CHECK else "LOAD_FAST"
            return checked, self._slots.index(name)
        return "LOAD_GLOBAL", index << 1


def _hook_call(module: ast.Module) -> ast.stmt:
    statement = module.body[0]
    return statement.body[0] if isinstance(statement, ast.If) else statement


def _set_line(node: Any, line: int) -> None:
    node.lineno = node.end_lineno = line
    node.col_offset = node.end_col_offset = 0


def _redirect_returns(instructions: list[Instruction], then: Instruction) -> list[Instruction]:
    """Makes each `return None` of a module a jump to `then`."""
    exits = {
        instructions[index - 1] if instruction.name == "RETURN_VALUE" else instruction
        for index, instruction in enumerate(instructions)
        if instruction.name in ("RETURN_VALUE", "RETURN_CONST")
    }
    for instruction in instructions:
        if instruction in exits:
            instruction.name, instruction.target = "JUMP_FORWARD", then
        elif instruction.target in exits:
            instruction.target = then
    return [instruction for instruction in instructions if instruction.name != "RETURN_VALUE"]


class _RowAsCall(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.parse("__row__()", mode="eval").body if node.id == expressions.ROW else node
