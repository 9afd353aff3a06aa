"""Inserts probes into a code object, exactly where a trace function would see their lines."""

from collections import defaultdict
from collections.abc import Sequence
from types import CodeType
from typing import NamedTuple

from flowdap.probes import ENTRY
from flowdap.probes.bytecode import Instruction, assemble, disassemble
from flowdap.probes.flow import Edge, Flow
from flowdap.probes.probe import Emitter, Probe


class Site(NamedTuple):
    """Where a probe's instructions are, as values of `f_lasti`."""

    probe: Probe
    offsets: range


def splice(code: CodeType, probes: Sequence[Probe]) -> tuple[CodeType, list[Site]]:
    """A copy of `code` with the probes in it. Code nested in it is left as it is."""
    instructions = disassemble(code)
    flow = Flow(instructions)
    emitter = Emitter(code, instructions)

    # Entry probes go first, since they fall through into the first line's.
    at_entry = [probe for probe in probes if probe.line == ENTRY]
    entry = flow.arrivals(ENTRY)[0].target
    arrivals: defaultdict[Instruction, list[Edge]] = defaultdict(list)
    for line in {probe.line for probe in probes} - {ENTRY}:
        for edge in flow.arrivals(line):
            arrivals[edge.target].append(edge)

    spans: list[tuple[Probe, Instruction, Instruction]] = []

    def emit_all(here: list[Probe], like: Instruction, then: Instruction) -> list[Instruction]:
        emitted: list[Instruction] = []
        for probe in reversed(here):
            emitted[:0] = emitter.emit(probe, flow.depths[like], like, then)
            spans.append((probe, emitted[0], then))
            then = emitted[0]
        return emitted

    inserted = {
        target: emit_all([probe for probe in probes if probe.line == target.line], target, target)
        for target in arrivals
    }
    for target, edges in arrivals.items():
        _reroute(edges, inserted[target][0])
        if (passing := flow.falls_into(target)) and passing not in edges:
            bypass = Instruction("JUMP_FORWARD", position=target.position, target=target)
            bypass.handler = target.handler
            inserted[target].insert(0, bypass)
    if at_entry:
        following = inserted.setdefault(entry, [])
        first = _first_with_a_line(instructions, entry)
        following[:0] = emit_all(at_entry, entry, following[0] if following else entry)
        for instruction in following:
            instruction.position = first.position

    spliced = [each for old in instructions for each in (*inserted.get(old, ()), old)]
    probed = assemble(
        spliced,
        like=code,
        co_consts=tuple(emitter.constants),
        co_names=tuple(emitter.names),
        co_stacksize=code.co_stacksize + emitter.stack_needed,
    )
    return probed, [Site(probe, range(start.offset, end.offset)) for probe, start, end in spans]


def _reroute(edges: list[Edge], probed: Instruction) -> None:
    for source, _, kind in edges:
        if kind == "jump":
            source.target = probed
        elif kind == "raise" and source.handler is not None:
            source.handler = source.handler._replace(target=probed)


def _first_with_a_line(instructions: list[Instruction], start: Instruction) -> Instruction:
    following = instructions[instructions.index(start) :]
    return next((instruction for instruction in following if instruction.line), start)
