"""How control moves through instructions, and where the interpreter would report a line."""

import dis
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from flowdap import cpython
from flowdap.probes import ENTRY
from flowdap.probes.bytecode import Instruction

_NEVER_FALL_THROUGH = frozenset(
    {
        *("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
        *("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"),
    }
)
# The interpreter finds these by their distance from another instruction, and reports no line there.
_GLUED = frozenset({"END_ASYNC_FOR", "END_FOR", "END_SEND", "POP_ITER", "RESUME"})
_LOAD_A_CONSTANT = ("LOAD_CONST", "LOAD_SMALL_INT")
_LONGEST_CLEAN_UP = 500


class Edge(NamedTuple):
    source: Instruction
    target: Instruction
    kind: Literal["next", "jump", "raise"]


class Flow:
    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.instructions = instructions
        self.depths: dict[Instruction, int] = {}
        """The depth of the value stack before each instruction that can be reached."""
        self._incoming: defaultdict[Instruction, list[Edge]] = defaultdict(list)
        self._following = dict(pairwise(instructions))
        self._previous = {after: before for before, after in self._following.items()}
        start = next(index for index, each in enumerate(instructions) if each.name == "RESUME")
        self._resume = instructions[start]
        self._prologue = set(instructions[:start])
        self._explore()

    def arrivals(self, line: int) -> list[Edge]:
        """The edges on which a trace function would be told of `line`."""
        if line == ENTRY:
            return [Edge(self._resume, self._following[self._resume], "next")]
        return [
            edge
            for target in self.depths
            if target.line == line and self._can_report(target)
            for edge in self._incoming[target]
            if edge.source.line != line or edge.source is self._resume or _starts_afresh(edge)
        ]

    def following(self, instruction: Instruction) -> Instruction:
        return self._following[instruction]

    def successors(self, instruction: Instruction) -> list[Instruction]:
        """Where control may go from here if nothing is raised."""
        edges = self._outgoing(instruction, 0)
        return [edge.target for edge, _ in edges if edge.kind != "raise"]

    def before(self, edges: Iterable[Edge]) -> set[Instruction]:
        """Every instruction that may have run by the time one of `edges` is taken."""
        seen: set[Instruction] = set()
        pending = [edge.source for edge in edges]
        while pending:
            instruction = pending.pop()
            if instruction not in seen:
                seen.add(instruction)
                pending += (edge.source for edge in self._incoming[instruction])
        return seen

    def can_reach(self, instruction: Instruction, *, avoiding: set[Instruction]) -> bool:
        """Whether there is a way from the start to here on which none of those runs to its end."""
        pending, seen = [instruction], {instruction}
        while pending:
            for source, _, kind in self._incoming[pending.pop()]:
                if source not in seen and (kind == "raise" or source not in avoiding):
                    seen.add(source)
                    pending.append(source)
        return self.instructions[0] in seen

    def line_of_return(self, last: Instruction) -> int | None:
        """That of the statement. Out of `with` or `finally`, `last` has the clean-up's position."""
        trail = list(islice(self._back_from(last), _LONGEST_CLEAN_UP))
        earlier = (each for each in trail if not each.name.startswith(_LOAD_A_CONSTANT))
        if next(earlier, last).position != last.position:
            return last.line
        for after, each in pairwise([last, *trail]):
            if each.handler and each.handler != after.handler and each.name != "POP_TOP":
                return (after if after.name == "NOP" else each).line
        return last.line

    def _back_from(self, instruction: Instruction) -> Iterator[Instruction]:
        while edges := [edge for edge in self._incoming[instruction] if edge.kind != "raise"]:
            yield (instruction := edges[0].source)

    def falls_into(self, instruction: Instruction) -> Edge | None:
        return next((edge for edge in self._incoming[instruction] if edge.kind == "next"), None)

    def _can_report(self, instruction: Instruction) -> bool:
        if instruction.name in _GLUED or instruction in self._prologue:
            return False
        previous = self._previous[instruction]
        if previous.name == "END_FOR" and instruction.name == "POP_TOP":
            return not cpython.FINISHED_LOOP_SKIPS_POP_TOP
        if previous.name == "POP_ITER" and len(self._incoming[instruction]) == 1:
            # A line only starts here if it differs from that of the loop's last instruction.
            while previous.name in _GLUED:
                previous = self._previous[previous]
            return previous.line != instruction.line
        return True

    def _explore(self) -> None:
        pending = [(self.instructions[0], 0)]
        while pending:
            instruction, depth = pending.pop()
            if instruction not in self.depths:
                self.depths[instruction] = depth
                for edge, depth_there in self._outgoing(instruction, depth):
                    self._incoming[edge.target].append(edge)
                    pending.append((edge.target, depth_there))

    def _outgoing(self, source: Instruction, depth: int) -> Iterator[tuple[Edge, int]]:
        if handler := source.handler:
            yield Edge(source, handler.target, "raise"), handler.depth + handler.pushes_offset + 1
        # END_ASYNC_FOR points at its loop for the sake of coverage tools, but never goes there.
        if source.target is not None and source.name != "END_ASYNC_FOR":
            yield Edge(source, source.target, "jump"), depth + _stack_effect(source, jump=True)
        if source.name not in _NEVER_FALL_THROUGH:
            following = self._following[source]
            yield Edge(source, following, "next"), depth + _stack_effect(source, jump=False)


def _starts_afresh(edge: Edge) -> bool:
    """Whether the edge is reported even within one line."""
    source = edge.source
    if edge.kind == "raise":
        return source.name == "YIELD_VALUE" and cpython.THROW_REPORTS_ITS_LINE
    loops = source.points_backward and source.name != "JUMP_BACKWARD_NO_INTERRUPT"
    return edge.kind == "jump" and loops


def _stack_effect(instruction: Instruction, *, jump: bool) -> int:
    if instruction.name == "RETURN_GENERATOR" and not cpython.RETURN_GENERATOR_COUNTS_ITS_PUSH:
        return 1
    opcode = dis.opmap[instruction.name]
    arg = instruction.arg if opcode >= dis.HAVE_ARGUMENT else None
    return dis.stack_effect(opcode, arg, jump=jump)
