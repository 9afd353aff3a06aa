"""The input of a call that is suspended or has raised: what a retry of it would get."""

import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, cast

from flowdap.probes.kinds import SCALARS
from flowdap.snapshots import budget, claims
from flowdap.snapshots.arrays import ARRAY, plain
from flowdap.snapshots.contents import merged, replaced, same, same_layout
from flowdap.snapshots.facets import DICT, ITERATOR, LIST, OPAQUE, Entry, Facet, facets_of
from flowdap.snapshots.saver import ABSENT, KEYS, LENGTH
from flowdap.snapshots.twins import Twins
from flowdap.snapshots.walk import LIMIT, REGULAR, UNSAVED, walk
from flowdap.values.static import type_name

Arguments = tuple[tuple[object, ...], dict[str, object]]


class Input:
    """Keep one for as long as the call lasts: it is what remembers the user's repairs."""

    def __init__(
        self,
        args: tuple[object, ...],
        kwargs: dict[str, object],
        token: object,
        claim: claims.Claim | None = None,
    ) -> None:
        self._claim = claim
        self._repaired: dict[int, object] = {}
        """The objects whose repairs are only in their twins so far."""
        self._args, self._kwargs = args, dict(kwargs)
        self._twins = Twins()
        self._saved: dict[tuple[int, Facet], Entry] = {}
        self._entangled: dict[int, object] = {}
        self._watched: list[Entry] | None = None
        for value, facet, contents in cast("list[Entry]", token or []):
            if facet is LENGTH:
                facet, contents = LIST, self._contents(value, LIST)[:contents]
            elif facet is KEYS:
                undone = self._contents(value, DICT) | contents
                facet, contents = DICT, {k: v for k, v in undone.items() if v is not ABSENT}
            self._saved[id(value), facet] = value, facet, contents

    @property
    def obstacle(self) -> str | None:
        """Why a retry could give a wrong result."""
        return self.obstacle_in(self.roots)

    @property
    def roots(self) -> list[object]:
        return [*self._args, *self._kwargs.values()]

    def obstacle_in(self, roots: list[object]) -> str | None:
        """Why these arguments cannot be had as they arrived."""
        shared = self._shared()
        obstacles = {
            identity: why
            for (identity, _), entry in self._saved.items()
            if identity not in shared and (why := _obstacle(*entry))
        }
        if self._claim and self._claim.met_unknown:
            for value, _, _ in self._changed():
                obstacles[id(value)] = (
                    f"the {type_name(value)} in the input has changed, and may be shared with "
                    "a call whose input was too big to look through"
                )
        overtaken = {key: value for key, value in self._repaired.items() if key in shared}
        for identity, value in (self._entangled | overtaken).items():
            obstacles[identity] = (
                f"the changes that you and the UDF made to the {type_name(value)} in the input "
                "cannot be told apart"
            )
        if not obstacles:
            return None
        # A repair may have taken the culprit out of the input.
        holders, complete = self._holders(roots)
        return next((why for key, why in obstacles.items() if key in holders or not complete), None)

    def shared_state(self) -> list[str]:
        """The types of the objects that may have changed, and that `restore` leaves as they are."""
        shared = self._shared()
        names = (
            type_name(value)
            for value, facet, contents in self._saved.values()
            if facet is REGULAR or (id(value) in shared and _may_differ(value, facet, contents))
        )
        return list(dict.fromkeys(names))

    def as_arrived(self) -> Arguments:
        """What a retry would get: live objects where they are unchanged, and otherwise copies."""
        with self._watching(False):
            stale = [value for value, _, _ in self._changed()]
            holders = self._holders(self.roots)[0] if stale else {}
            shared = self._shared()
            wanted: dict[int, list[Entry]] = {}
            for value in stale:
                if id(value) in holders and id(value) not in wanted and id(value) not in shared:
                    facets = facets_of(type(value))
                    wanted[id(value)] = [(value, f, self._contents(value, f)) for f in facets]
                    stale += holders[id(value)]
            self._twins.show(wanted)
        return self._arguments(self._twins.shown)

    def repairing(self) -> AbstractContextManager[None]:
        """What changes meanwhile, in the live input or in its copies, is kept for a retry."""
        return self._watching(True)

    def replace(self, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        """Makes these the arguments of a retry."""
        with self._watching(False):
            self._args, self._kwargs = args, kwargs
            self._args, self._kwargs = self._arguments(self._twins.original)
            self._save(self.roots)

    def restore(self, spared: Collection[int] = ()) -> Arguments:
        """Undoes the UDF's changes in the live objects, and applies the repairs to them.

        What belongs only to the `spared` arguments, by position in `roots`, just gets its repairs.
        """
        with self._watching(False), claims.lock:
            changed = self._changed()
            if spared and changed:
                others = [root for index, root in enumerate(self.roots) if index not in spared]
                holders, complete = self._holders(others)
                wanted = holders.keys() | self._repaired.keys()
                changed = [each for each in changed if id(each[0]) in wanted or not complete]
            for value, facet, contents in changed:
                if facet.write and not _obstacle(value, facet, contents):
                    facet.write(value, contents)
        return self._args, dict(self._kwargs)

    def expect_again(self) -> None:
        """A row that is retried has not become shared state by coming twice."""
        regulars = {key for key, facet in self._saved if facet is REGULAR}
        row = self._holders(self.roots)[0].keys() | {key for key, _ in self._saved}
        budget.before_retry(row - regulars)

    @contextmanager
    def _watching(self, on: bool) -> Iterator[None]:
        """Our own changes are no repairs, though we may be asked for them in the midst of one."""
        was_on = self._watched is not None
        self._watch(on)
        try:
            yield
        finally:
            self._watch(was_on)

    def _watch(self, on: bool) -> None:
        watched, self._watched = self._watched, None
        for value, facet, before in watched or ():
            if not same(facet, before, after := facet.read(value)):
                self._repair(value, facet, before, after)
        if on:
            known = [*self._twins.all(), *(value for value, _, _ in self._saved.values())]
            found = {(id(e[0]), e[1]): e for e in _read_all([*self.roots, *known]) if e[1].write}
            for key, (value, facet, _) in self._saved.items():
                if facet.write and key not in found:  # beyond the limit of the walk
                    found[key] = value, facet, facet.read(value)
            self._watched = list(found.values())

    def _shared(self) -> set[int]:
        """By id, what overlapping calls were given too, and all that this held when it arrived."""
        if self._claim is None:
            return set()
        with claims.lock:
            shared = set(self._claim.shared)
        pending = [value for value, _, _ in self._saved.values() if id(value) in shared]
        for value in pending:
            for facet in _facets(value):
                entry = self._saved.get((id(value), facet))
                for member in facet.members(entry[2]) if entry else ():
                    if id(member) not in shared and _facets(member):
                        shared.add(id(member))
                        pending.append(member)
        return shared

    def _arguments(self, swap: Callable[[object], object]) -> Arguments:
        return tuple(map(swap, self._args)), {k: swap(v) for k, v in self._kwargs.items()}

    def _contents(self, value: object, facet: Facet) -> Any:
        """As a retry would find them. What was not saved, the UDF cannot change."""
        entry = self._saved.get((id(value), facet))
        return facet.read(value) if entry is None else entry[2]

    def _changed(self) -> list[Entry]:
        shared = self._shared()
        return [
            (value, facet, contents)
            for value, facet, contents in self._saved.values()
            if facet.write
            and id(value) not in shared
            and not same(facet, facet.read(value), contents)
        ]

    def _holders(self, roots: list[object]) -> tuple[dict[int, list[object]], bool]:
        """By id, what holds each object of these arguments; and whether that is all of them."""
        pending = roots.copy()
        holders = defaultdict[int, list[object]](list, {id(root): [] for root in pending})
        allowance, complete = LIMIT, True
        for value in pending:
            for facet in () if (id(value), REGULAR) in self._saved else _facets(value):
                weight = 0 if (id(value), facet) in self._saved else facet.weigh(value)
                if weight > allowance:
                    complete = False
                    continue
                allowance -= weight
                for member in facet.members(self._contents(value, facet)):
                    if _facets(member):
                        if id(member) not in holders:
                            pending.append(member)
                        holders[id(member)].append(value)
        return holders, complete

    def _repair(self, value: object, facet: Facet, before: Any, after: Any) -> None:
        original = self._twins.original(value)
        before, after = (replaced(facet, each, self._twins.original) for each in (before, after))
        if original is not value:
            self._repaired[id(original)] = original
        key = id(original), facet
        base = self._saved[key][2] if key in self._saved else before
        try:
            self._saved[key] = original, facet, merged(facet, base, before, after)
        except Exception:  # pandas has many ways to refuse
            self._entangled[id(original)] = original
        known = set(map(id, facet.members(before)))
        self._save(member for member in facet.members(after) if id(member) not in known)

    def _save(self, added: Iterable[object]) -> None:
        """The UDF may run on, and change what the user has just put into its input."""
        for value, facet, contents in _read_all(list(added)):
            if facet not in (OPAQUE, UNSAVED) and self._twins.original(value) is value:
                contents = replaced(facet, contents, self._twins.original)
                self._saved.setdefault((id(value), facet), (value, facet, contents))


def _facets(value: object) -> tuple[Facet, ...]:
    with suppress(TypeError):  # a class that cannot be hashed
        return () if type(value) in SCALARS else facets_of(type(value))
    return (OPAQUE,)


def _read_all(roots: list[object]) -> list[Entry]:
    log: list[Entry] = []
    with suppress(Exception):
        walk(roots, log, LIMIT)
    return log


def _may_differ(value: object, facet: Facet, contents: Any) -> bool:
    if _obstacle(value, facet, contents):
        return True
    return facet.write is not None and not same(facet, facet.read(value), contents)


def _is_output_file(value: Any) -> bool:
    with suppress(ValueError):  # closed
        return (
            type(value) in (io.TextIOWrapper, io.BufferedWriter, io.FileIO) and not value.readable()
        )
    return False


def _obstacle(value: object, facet: Facet, contents: Any) -> str | None:
    if _is_output_file(value):
        return None
    if facet is ITERATOR and (contents is None or facet.read(value) != contents):
        drawn = "may have been" if contents is None else "has been"
        why = f"{drawn} drawn from, and cannot be rewound"
    elif facet is OPAQUE:
        why = "may have changed, and its state cannot be saved"
    elif facet is UNSAVED:
        why = f"may have changed, and {contents}"
    elif facet is ARRAY and not same_layout(value, contents):
        why = "has been given another shape or type"
    elif facet is ARRAY and contents.flags.writeable != plain(value).flags.writeable:
        why = "has had its `writeable` flag changed"
    else:
        return None
    return f"the {type_name(value)} in the input {why}"
