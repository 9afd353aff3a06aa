"""Generates the function that saves one UDF's input. This is the hot path.

For `def tag(row): row["zone"] = zone_at(row["lat"])` it comes down to:

    if type(row) is dict and len(row) <= 256:
        log.append((row, DICT, row.copy()))
        if type(lat := row.get("lat")) not in SCALARS:
            loose.append(lat)
    else:
        loose.append(row)

Whatever is loose, because it escapes or is not of a type that was foreseen, is saved in full.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from gc import get_referents
from itertools import count
from types import CodeType
from typing import Any

from flowdap.probes import GENERATED_FILENAME, kinds
from flowdap.snapshots import series
from flowdap.snapshots.budget import Budget
from flowdap.snapshots.facets import DICT, LIST, OPAQUE, Entry, Facet, facets_of
from flowdap.snapshots.reach import Reach, reach_of
from flowdap.snapshots.walk import SMALL_LIMIT, TOO_BIG, give_up, walk

LENGTH = Facet(len)
"""Stands for a list that can only grow, by its length."""
KEYS = Facet(dict)
"""Stands for a dict in which only some keys can be set, by their values or ABSENT."""
ABSENT = object()

QUICK_NAMES = {
    "CELLS": series.CELLS,
    "DICT": DICT,
    "LENGTH": LENGTH,
    "READABLE": {*kinds.SCALARS, dict, list, tuple},
    "SERIES": series.SERIES,
}
"""What the source from `quick_saver` needs, beside SCALARS."""

# The longest containers that generated loops go through, outermost first.
_ROW_LOOPS = (16384, 64)
_TOTAL_LOOPS = (64,)
_UNROLLED = 32


def saver_for(
    code: CodeType | None,
    parameters: Sequence[str],
    *,
    accumulator: bool = False,
    arity: int | None = None,
) -> Callable[..., object]:
    """A function from a call's arguments to a token for `Input`, None if nothing can change.

    `code` is the UDF's own, without probes, or None if it is unknown. `parameters` are those that
    the engine fills. With `accumulator`, the first is a running total, which may grow without end.
    `arity` promises that every call brings that many arguments by position, which is cheaper.
    """
    reaches = _reaches(code, parameters, arity or max(len(parameters), 1))
    names = [f"argument{index}" for index in range(len(reaches))]
    writer = _Writer()
    body: list[str] = []
    if arity == 1 and (is_series := series.quick_test(names[0], reaches[0])):
        body += [f"if {is_series}:", "    return None"]
    for name, reach in zip(names, reaches, strict=True):
        is_total = accumulator and name == names[0]
        body += writer.value(name, reach, _TOTAL_LOOPS if is_total else _ROW_LOOPS, is_total)
        if is_total:
            body += ["if loose:", "    save_total(loose, log)", "    loose = []"]
    signature = arguments = ", ".join(names)
    if not arity:
        signature = ", ".join(f"{name}=None" for name in names) + ", /, *more, **named"
        arguments += ", *more, *named.values()"
        body += ["if more or named:", "    loose += *more, *named.values()"]
    long = ["long"] * writer.has_long_loops
    source = [
        f"def save({signature}):",
        "    log = []",
        "    loose = []",
        *["    long = []"] * writer.has_long_loops,
        "    try:",
        *_indent(_indent(body)),
        f"        if {' or '.join(['loose', *long])}:",
        f"            save_all({', '.join(['loose', 'log', *long])})",
        "    except Exception:",
        f"        return unsaved({arguments})",
        "    return log or None",
    ]
    exec(compile("\n".join(source), GENERATED_FILENAME, "exec"), writer.namespace)
    save: Callable[..., object] = writer.namespace["save"]
    return save


def quick_saver(
    code: CodeType | None, parameters: Sequence[str], arguments: Sequence[str]
) -> tuple[str, str]:
    """What a saver does for the commonest rows, as two expressions over a call's `arguments`.

    The first tests for such a row. It may raise, which means no. The second is then the token,
    and is empty if there is nothing to save.
    """
    tests: list[str] = []
    entries: list[str] = []
    numbers = count()

    def foresee(source: str, reach: Reach) -> None:
        name = source if source.isidentifier() else f"member{next(numbers)}"
        value = source if name == source else f"{name} := {source}"
        accesses = [*reach.members, *reach.written]
        is_changed = bool(reach.written or reach.rearranged)
        is_unusual = reach.escapes or reach.each or (reach.grows and (accesses or is_changed))
        if is_unusual or any(each.kind != "item" for each in accesses):
            tests.append(f"type({source}) in SCALARS")
            return
        if reach.grows:
            tests.append(f"type({value}) is list")
            entries.append(f"({name}, LENGTH, len({name}))")
        elif is_changed:
            tests.append(f"type({value}) is dict and len({name}) <= {SMALL_LIMIT}")
            entries.append(f"({name}, DICT, {name}.copy())")
        elif any(isinstance(key, str) for _, key in accesses):
            tests.append(f"type({value}) is dict")
        elif accesses or reach.measured:
            tests.append(f"type({value}) in READABLE")
        for (_, key), member in reach.members.items():
            foresee(f"{name}[{key!r}]" if member.is_required else f"{name}.get({key!r})", member)

    for name, reach in zip(arguments, _reaches(code, parameters, len(arguments)), strict=True):
        foresee(name, reach)
        if len(arguments) == 1 and not entries and (is_series := series.quick_test(name, reach)):
            return f"({' and '.join(tests)} or {is_series})", ""
    return " and ".join(tests) or "True", f"({', '.join(entries)},)" if entries else ""


def _reaches(code: CodeType | None, parameters: Sequence[str], arity: int) -> list[Reach]:
    known = reach_of(code, parameters[:arity])
    return known + [Reach(escapes=True) for _ in range(len(known), arity)]


def _save_total(roots: list[object], log: list[Entry]) -> None:
    start = len(log)
    if not walk(roots, log, SMALL_LIMIT):
        log[start:] = give_up(roots, TOO_BIG)


def _unsaved(*arguments: object) -> list[Entry]:
    return [(argument, OPAQUE, None) for argument in arguments]


class _Writer:
    def __init__(self) -> None:
        self.has_long_loops = False
        self._numbers = count()
        budget = Budget()
        self.namespace: dict[str, Any] = {
            "ABSENT": ABSENT,
            "CELLS": series.CELLS,
            "DICT": DICT,
            "KEYS": KEYS,
            "LENGTH": LENGTH,
            "LIST": LIST,
            "PLAIN": {dict: DICT, list: LIST},
            "SCALARS": kinds.SCALARS,
            "SEQUENCES": {list, tuple},
            "SERIES": series.SERIES,
            "admit": budget.admit,
            "facets_of": facets_of,
            "members_of": get_referents,
            "save_all": budget.save,
            "save_total": _save_total,
            "unsaved": _unsaved,
        }

    def value(self, source: str, reach: Reach, loops: Sequence[int], total: bool) -> Iterator[str]:
        """Statements that save what the UDF may change of the value of an expression."""
        accesses = {access.kind for access in (*reach.members, *reach.written)}
        as_container = bool(reach.measured or reach.rearranged or reach.grows or reach.each)
        if not (reach.escapes or as_container or accesses):
            return
        name = source if source.isidentifier() else f"value{next(self._numbers)}"
        if name != source:
            yield f"{name} = {source}"
        if reach.escapes or (reach.each and not loops):
            yield from self._whole(name, levels=2 if name.startswith("argument") else 1)
            return
        shapes = []
        if "attribute" not in accesses:
            shapes = [self._dict, self._sequence]
        elif not as_container and "item" not in accesses:
            shapes = [self._record]
        keyword = "if"
        for shape in shapes:
            if lines := list(shape(name, reach, loops, total)):
                yield f"{keyword} {lines[0]}:"
                yield from _indent(lines[1:] or ["pass"])
                keyword = "elif"
        yield f"{keyword} type({name}) not in SCALARS:"
        yield f"    loose.append({name})"

    def _whole(self, name: str, levels: int) -> Iterator[str]:
        """The first levels of the walk, unrolled: most rows have no more than these."""
        yield f"if type({name}) not in SCALARS:"
        if not levels:
            yield f"    loose.append({name})"
            return
        member = f"value{next(self._numbers)}"
        yield f"    if (facet := PLAIN.get(type({name}))) and len({name}) <= {_UNROLLED}:"
        yield f"        log.append(({name}, facet, {name}.copy()))"
        yield f"        for {member} in {name} if facet is LIST else members_of({name}):"
        yield from (f"            {line}" for line in self._whole(member, levels - 1))
        yield "    else:"
        yield f"        loose.append({name})"

    # Each shape gives a test and then the statements under it, or nothing if the uses rule it out.

    def _dict(self, name: str, reach: Reach, loops: Sequence[int], total: bool) -> Iterator[str]:
        if reach.grows:
            return
        copied = reach.rearranged or (reach.written and not total)
        longest = [SMALL_LIMIT] * bool(copied) + [*loops[:1]] * bool(reach.each)
        yield f"type({name}) is dict" + (
            f" and {self._fits(name, min(longest), reach, loops, total)}" if longest else ""
        )
        if copied:
            yield f"log.append(({name}, DICT, {name}.copy()))"
        elif reach.written:
            olds = (f"{key!r}: {name}.get({key!r}, ABSENT)" for _, key in reach.written)
            yield f"log.append(({name}, KEYS, {{{', '.join(olds)}}}))"
        for (_, key), member in reach.members.items():
            yield from self.value(f"{name}.get({key!r})", member, loops, total)
        yield from self._loop(f"members_of({name})", reach, loops, total)

    def _sequence(
        self, name: str, reach: Reach, loops: Sequence[int], total: bool
    ) -> Iterator[str]:
        indexes = [key for _, key in reach.members if isinstance(key, int)]
        if reach.written or reach.rearranged or len(indexes) < len(reach.members):
            return
        if reach.grows and indexes:  # an index may then mean another member than it does now
            return
        tests = [f"type({name}) is list" if reach.grows else f"type({name}) in SEQUENCES"]
        if indexes:
            tests.append(f"len({name}) > {max(max(index, ~index) for index in indexes)}")
        if reach.each:
            tests.append(self._fits(name, loops[0], reach, loops, total))
        yield " and ".join(tests)
        if reach.grows:
            yield f"log.append(({name}, LENGTH, len({name})))"
        for (_, index), member in reach.members.items():
            yield from self.value(f"{name}[{index}]", member, loops, total)
        yield from self._loop(name, reach, loops, total)

    def _record(self, name: str, reach: Reach, loops: Sequence[int], total: bool) -> Iterator[str]:
        verdicts = [
            kinds.supporting(each, mutable=True) for each in {*reach.members, *reach.written}
        ]
        if reach.written:
            verdicts.append(kinds.PLAINLY_WRITABLE)
        is_plain = f"is_plain{next(self._numbers)}"
        self.namespace[is_plain] = kinds.Verdicts(lambda kind: all(v[kind] for v in verdicts))
        yield f"{is_plain}[type({name})]"
        if reach.written:
            yield f"for facet in facets_of(type({name})):"
            yield f"    log.append(({name}, facet, facet.read({name})))"
        for (_, key), member in reach.members.items():
            yield from self.value(f"getattr({name}, {key!r}, None)", member, loops, total)

    def _fits(
        self, name: str, longest: int, reach: Reach, loops: Sequence[int], total: bool
    ) -> str:
        """A test of a container's length. A long loop over it is paid for from the budget."""
        if longest <= SMALL_LIMIT or not any(self._loop(name, reach, loops, total)):
            return f"len({name}) <= {longest}"
        self.has_long_loops = True
        return f"(len({name}) <= {SMALL_LIMIT} or len({name}) <= {longest} and admit({name}, long))"

    def _loop(self, members: str, reach: Reach, loops: Sequence[int], total: bool) -> Iterator[str]:
        name = f"value{next(self._numbers)}"
        if reach.each and (body := list(self.value(name, reach.each, loops[1:], total))):
            yield f"for {name} in {members}:"
            yield from _indent(body)


def _indent(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
