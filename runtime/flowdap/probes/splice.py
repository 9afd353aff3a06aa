"""Inserts probes into a code object, exactly where a trace function would see their lines."""

from collections import defaultdict
from collections.abc import Sequence
from types import CodeType

from flowdap.probes import AFTER_CHANGES, ENTRY, RETURN
from flowdap.probes.bytecode import Instruction, assemble, disassemble
from flowdap.probes.changes import bound_before, may_change
from flowdap.probes.emitter import Emitter
from flowdap.probes.flow import Edge, Flow
from flowdap.probes.probe import Probe, Site


def splice(code: CodeType, probes: Sequence[Probe]) -> tuple[CodeType, list[Site]]:
    """A copy of `code` with the probes in it. Code nested in it is left as it is."""
    instructions = disassemble(code)
    at_return = [probe for probe in probes if probe.line == RETURN]
    returns = _expose_returns(instructions) if at_return else set()
    flow = Flow(instructions)
    emitter = Emitter(code, instructions)

    arrivals: defaultdict[Instruction, list[Edge]] = defaultdict(list)
    for line in {probe.line for probe in probes} - {ENTRY, AFTER_CHANGES, RETURN}:
        for edge in flow.arrivals(line):
            arrivals[edge.target].append(edge)
    departures: defaultdict[Instruction, list[Probe]] = defaultdict(list)
    for probe in probes:
        if probe.line == ENTRY:
            departures[flow.arrivals(ENTRY)[0].source].append(probe)
        elif probe.line == AFTER_CHANGES:
            for instruction in may_change(probe.variable, code, flow):
                departures[instruction].append(probe)
    for mark in returns & flow.depths.keys():
        departures[mark] += at_return

    spans: list[tuple[Probe, Instruction, Instruction, int | None]] = []

    def emit_all(
        here: list[Probe], depth: int, like: Instruction, then: Instruction
    ) -> list[Instruction]:
        emitted: list[Instruction] = []
        line = flow.line_of_return(like) if like in returns else like.line
        bound = bound_before(like, code, flow) if like in arrivals else set()
        for probe in reversed(here):
            emitted[:0] = emitter.emit(probe, depth, like, then, bound)
            spans.append((probe, emitted[0], then, line))
            then = emitted[0]
        return emitted

    inserted = {
        target: emit_all(
            [probe for probe in probes if probe.line == target.line],
            flow.depths[target],
            target,
            target,
        )
        for target in arrivals
    }
    for target, edges in arrivals.items():
        _reroute(edges, inserted[target][0])
        if (passing := flow.falls_into(target)) and passing not in edges:
            bypass = Instruction("JUMP_FORWARD", position=target.position, target=target)
            bypass.handler = target.handler
            inserted[target].insert(0, bypass)
    # These go first, so that only the instruction before them falls into them.
    for source, here in departures.items():
        following = flow.following(source)
        like = _as_if_first(instructions, following) if source.name == "RESUME" else source
        later = inserted.setdefault(following, [])
        later[:0] = emit_all(here, flow.depths[following], like, later[0] if later else following)

    spliced = [each for old in instructions for each in (*inserted.get(old, ()), old)]
    probed = assemble(
        spliced,
        like=code,
        co_consts=tuple(emitter.constants),
        co_names=tuple(emitter.names),
        co_stacksize=code.co_stacksize + emitter.stack_needed,
    )
    return probed, [Site(probe, range(a.offset, b.offset), line) for probe, a, b, line in spans]


def _expose_returns(instructions: list[Instruction]) -> set[Instruction]:
    """Splits each return in two. After the first half, which is returned, the value is on top."""
    halves = set()
    for index, each in reversed(list(enumerate(instructions))):
        if each.name in ("RETURN_VALUE", "RETURN_CONST"):
            each.name = "NOP" if each.name == "RETURN_VALUE" else "LOAD_CONST"
            instructions.insert(index + 1, Instruction("RETURN_VALUE", position=each.position))
            halves.add(each)
    return halves


def _reroute(edges: list[Edge], probed: Instruction) -> None:
    for source, _, kind in edges:
        if kind == "jump":
            source.target = probed
        elif kind == "raise" and source.handler is not None:
            source.handler = source.handler._replace(target=probed)


def _as_if_first(instructions: list[Instruction], start: Instruction) -> Instruction:
    """Like `start`, but on the first line that the function has."""
    numbered = (each for each in instructions[instructions.index(start) :] if each.line)
    like = Instruction(start.name, position=next(numbered, start).position)
    like.handler = start.handler
    return like
