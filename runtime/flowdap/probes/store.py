"""Remembers what every probed code object was made from, so that any probe can be undone."""

from collections.abc import Callable, Iterator
from types import CodeType, FrameType

from flowdap import cpython
from flowdap.probes import ENTRY, RETURN
from flowdap.probes.probe import Probe, Site
from flowdap.records import Record

Probes = tuple[Probe, ...]


class _Version(Record):
    code: CodeType
    probes: Probes
    sites: tuple[Site, ...]
    ruled_out: Probes
    """Left out on the proof that they cannot fire in the calls that run this version."""


class _Family:
    """A code object as the compiler made it, and its copies."""

    def __init__(self, original: CodeType) -> None:
        self.original = original
        self.versions = {id(original): _Version(original, (), (), ())}
        self.wanted: Probes = ()
        self.current: CodeType | None = None
        self.reusable: dict[tuple[Probes, Probes], CodeType] = {((), ()): original}


class CodeStore:
    """Code objects are keyed by `id`, as they compare by value; the store keeps them alive."""

    def __init__(
        self, probes_for: Callable[[CodeType], Probes], successor: Callable[[CodeType], CodeType]
    ) -> None:
        """`successor` gives the code that has replaced an original in an edit, or the same."""
        self._probes_for = probes_for
        self._successor = successor
        self._families: dict[int, _Family] = {}
        self.files: set[str] = set()
        """The `co_filename` of all code that it knows."""

    def current(self, code: CodeType) -> CodeType:
        """The version of `code` that has today's probes.

        Code nested in it is brought up to date in every version, so that a frame which is already
        running goes on to define probed and edited functions.
        """
        family = self._family(code)
        if family.current is None:
            family.wanted = self._probes_for(family.original)
            family.current = self._version(family, family.wanted, ruled_out=())
            for index, nested in _nested(family.original):
                current = self.current(self._successor(self.original(nested)))
                for version in family.versions.values():
                    if version.code.co_consts[index] is not current:
                        cpython.replace_constant(version.code, index, current)
        return family.current

    def without(self, code: CodeType, ruled_out: Probes) -> CodeType:
        """The current version, less some probes."""
        family = self._family(self.current(code))
        kept = tuple(probe for probe in family.wanted if probe not in ruled_out)
        return self._version(family, kept, ruled_out)

    def refresh(self) -> bool:
        """Takes up a change in what `probes_for` answers. Says whether any code has changed."""
        before = {family: family.current for family in self._families.values()}
        for family in before:
            family.current = None
        changed = [each for each in before if self.current(each.original) is not before[each]]
        return bool(changed)

    def void_proofs(self) -> None:
        """Versions made by `without` now count as lacking their probes, and are retired."""
        for family in set(self._families.values()):
            for key in [key for key in family.reusable if key[1]]:
                identity = id(family.reusable.pop(key))
                family.versions[identity] = family.versions[identity].replace(ruled_out=())

    def __len__(self) -> int:
        return len(self._families)

    def knows(self, code: CodeType) -> bool:
        return id(code) in self._families

    def original(self, code: CodeType) -> CodeType:
        family = self._families.get(id(code))
        return code if family is None else family.original

    def pristine(self, code: CodeType) -> CodeType:
        """`code` with no probe at any depth."""
        if not self.knows(code):
            return code
        original = self.original(code)
        constants = list(original.co_consts)
        for index, nested in _nested(original):
            constants[index] = self.pristine(nested)
        return original.replace(co_consts=tuple(constants))

    def wanted(self, code: CodeType) -> Probes:
        return self._family(self.current(code)).wanted

    def lacking(self, code: CodeType) -> list[Probe]:
        """The probes that belong in `code` and are not in it."""
        family = self._families.get(id(code))
        if family is None:
            return []
        return [each for each in family.wanted if each not in family.versions[id(code)].probes]

    def outdated(self) -> list[CodeType]:
        """Versions that would miss a line's probe if a frame were still running them."""
        return [
            version.code
            for family in set(self._families.values())
            for version in family.versions.values()
            if any(
                probe not in version.probes + version.ruled_out
                for probe in family.wanted
                if probe.line not in (ENTRY, RETURN)
            )
        ]

    def sites(self, code: CodeType) -> tuple[Site, ...]:
        family = self._families.get(id(code))
        return () if family is None else family.versions[id(code)].sites

    def is_in_probe(self, frame: FrameType) -> bool:
        code = frame.f_code
        return id(code) in self._families and any(
            frame.f_lasti in site.offsets for site in self.sites(code)
        )

    def _family(self, code: CodeType) -> _Family:
        if id(code) not in self._families:
            self._families[id(code)] = _Family(code)
            self.files.add(code.co_filename)
        return self._families[id(code)]

    def _version(self, family: _Family, probes: Probes, ruled_out: Probes) -> CodeType:
        key = probes, ruled_out
        if key not in family.reusable:
            from flowdap.probes.splice import splice  # a job without breakpoints never needs it

            code, sites = splice(family.original, probes)
            family.versions[id(code)] = _Version(code, probes, tuple(sites), ruled_out)
            family.reusable[key] = code
            self._families[id(code)] = family
        return family.reusable[key]


def _nested(code: CodeType) -> Iterator[tuple[int, CodeType]]:
    return (each for each in enumerate(code.co_consts) if isinstance(each[1], CodeType))
