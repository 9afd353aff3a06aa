"""Hot edits. Every process imports this much; `editor` and the rest wait for the first edit."""

from collections.abc import Callable
from types import CodeType
from zlib import crc32


class EditError(Exception):
    """Why an edit cannot take effect, in words for the user."""


class Undefined(EditError):
    """The top level has yet to define a name."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not defined")
        self.name = name


class Skipped(EditError):
    """An optional import has left a name unbound, as it would in a fresh run."""


def version_of_source(content: bytes) -> str:
    return f"{crc32(content):08x}-{len(content)}"


class Versions:
    """Which text each code object came from. Keyed by `id`, as code compares by value."""

    def __init__(self, original: Callable[[CodeType], CodeType] = lambda code: code) -> None:
        """`original` undoes probes, which a running script gets as soon as its process dials in."""
        self._original = original
        self._known: dict[int, tuple[CodeType, str]] = {}
        self.files: set[str] = set()
        self.modules: dict[str, str] = {}
        """By `co_filename`, the version that was last loaded as a module."""

    def register(self, code: CodeType, version: str, *, loaded: bool = True) -> None:
        if loaded and code.co_name == "<module>":
            self.modules[code.co_filename] = version
        if id(code) not in self._known:
            self._known[id(code)] = code, version
            self.files.add(code.co_filename)
            for constant in code.co_consts:
                if isinstance(constant, CodeType):
                    self.register(self._original(constant), version)

    def of(self, code: CodeType) -> str | None:
        known = self._known.get(id(code))
        return known and known[1]
