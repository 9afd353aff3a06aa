"""Brings the code and the globals of this process up to the newest revisions."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from importlib.util import decode_source
from types import CodeType, FunctionType
from typing import Any, cast

from flowdap import cpython
from flowdap.copies import originals
from flowdap.edits import EditError, Versions, heap, version_of_source
from flowdap.edits.heap import Namespace
from flowdap.edits.prepared import Prepared
from flowdap.edits.revision import Revision, Text
from flowdap.edits.stage import Stage

Fetch = Callable[[str, list[str]], Mapping[str, object]]


class Editor:
    """Not thread-safe."""

    def __init__(
        self, versions: Versions, original: Callable[[CodeType], CodeType], fetch: Fetch
    ) -> None:
        self.versions, self.original = versions, original
        self._fetch = fetch
        self._texts: dict[str, Text] = {}
        self._unedited: dict[str, Text | None] = {}
        self._fetched: dict[tuple[str, str], Namespace] = {}
        self._first_versions: dict[int, CodeType] = {}
        self._awaited: list[tuple[Namespace, set[str]]] = []

    def prepare(self, revisions: Iterable[Mapping[str, Any]]) -> Prepared:
        """Does all that can fail. Raises `EditError`."""
        texts = dict(self._texts)
        known = {(text.path, text.version, *text.steps) for text in texts.values()}
        for revision in revisions:
            if (revision["path"], revision["version"], *revision["steps"]) in known:
                continue
            try:
                text = Text(cast(Revision, revision), self.versions)
            except SyntaxError as error:  # newer syntax than this Python's
                raise EditError(f"{revision['path']}:{error.lineno}: {error.msg}") from None
            texts[originals[text.path]] = text
        prepared = Prepared(self, texts)
        prepared.heap = cpython.functions_in(self.versions.files.__contains__)
        prepared.add(prepared.heap, heap.modules_from(self.versions.files))
        return prepared

    def commit(self, prepared: Prepared) -> None:
        self._texts, self._awaited = prepared.texts, prepared.awaited()
        self._fetched.clear()
        self._apply(prepared)

    def is_outdated(self, code: CodeType) -> bool:
        text, version = self._texts.get(originals[code.co_filename]), self.versions.of(code)
        is_function = code.co_name != "<module>"
        return bool(text and version in text.steps and is_function)

    def first_version(self, code: CodeType) -> CodeType:
        """The code that `code` has replaced, through any number of edits."""
        return self._first_versions.get(id(code), code)

    def catch_up(self, roots: Collection[object]) -> list[FunctionType]:
        """For what was just unpickled. Returns its functions. `EditError` changes nothing."""
        if not self._texts:
            return []
        prepared = Prepared(self, self._texts)
        prepared.add(heap.reachable(roots), ())
        self._apply(prepared)
        return list(heap.reachable(roots))  # anew, as the edit may have added some

    def settle(self) -> bool:
        """Edits what a running top level has defined, the old way, since the last commit.

        Says whether there was such a thing; if not, it costs nothing. Raises `EditError`.
        """
        is_due = any(not names.isdisjoint(namespace) for namespace, names in self._awaited)
        if is_due:
            self._awaited = []
            self.commit(self.prepare([]))
        return is_due

    def successor(self, code: CodeType) -> CodeType:
        text, version = self._texts.get(originals[code.co_filename]), self.versions.of(code)
        if text and version and version in text.steps:
            if (newer := text.successor(code, version)) is not code:
                self._first_versions.setdefault(id(newer), self.first_version(code))
            return newer
        return code

    def fetch(self, module: str, name: str) -> Namespace:
        if (module, name) not in self._fetched:
            if not (found := dict(self._fetch(module, [name]))):
                return {}
            self._fetched[module, name] = found
        return self._fetched[module, name]

    def unedited(self, filename: str) -> Text | None:
        """A file that may have copied constants from an edited one."""
        if filename not in self._unedited:
            content, self._unedited[filename] = self.read(filename), None
            with suppress(SyntaxError, ValueError):
                if content is not None:
                    version, source = version_of_source(content), decode_source(content)
                    revision = Revision(path=filename, version=version, source=source, steps={})
                    self._unedited[filename] = Text(revision, self.versions)
        return self._unedited[filename]

    def read(self, filename: str) -> bytes | None:
        with suppress(OSError), open(originals[filename], "rb") as file:
            return file.read()
        return None

    def editable(self, function: FunctionType) -> FunctionType:
        """What takes the edit that is meant for a function of an edited file."""
        return function

    def permit(self, stage: Stage) -> None:
        """Raises `EditError` if the namespace must not be changed so."""

    def _apply(self, prepared: Prepared) -> None:
        prepared.apply()
        for old, new in prepared.replaced:
            self._first_versions.setdefault(id(new), self.first_version(old))
