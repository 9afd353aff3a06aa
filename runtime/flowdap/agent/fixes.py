"""Applies the job's hot edits in this process, and in the functions that arrive in it later."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import CodeType, FunctionType
from typing import TYPE_CHECKING

from flowdap import cpython, udfs
from flowdap.agent.gate import Route
from flowdap.edits import EditError, Versions
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.edits.editor import Editor
    from flowdap.edits.prepared import Prepared


class Fixes:
    def __init__(self, agent: Agent) -> None:
        self.versions = Versions()
        self.generation = 0
        self.wanted = messages.ApplyEdits(0, [])
        self.has_copies = False
        """Whether functions have come by value, as they will again with their old code."""
        self._agent = agent
        self._editor: Editor | None = None
        self._prepared: tuple[messages.ApplyEdits, Prepared] | None = None
        self._predecessors: dict[int, CodeType] = {}
        self.reset_lock()

    def reset_lock(self) -> None:
        # Not the agent's: an edit may wait for the driver, while the control thread must not.
        self._lock = threading.RLock()

    @property
    def is_behind(self) -> bool:
        return self.generation < self.wanted.generation

    @property
    def edited_paths(self) -> set[str]:
        return {revision["path"] for revision in self.wanted.revisions}

    def prepare(self, edits: messages.ApplyEdits) -> list[str]:
        """Does all that can fail, and returns notes for the user. Raises EditError."""
        with self._lock:
            prepared = self._get_editor().prepare(edits.revisions)
            self._prepared = edits, prepared
            return prepared.notes

    def commit(self) -> None:
        with self._lock:
            if not self.is_behind:
                return
            edits = self.wanted
            if self._prepared is None or self._prepared[0] != edits:
                self.prepare(edits)
            assert self._prepared is not None
            (_, prepared), self._prepared = self._prepared, None
            self._change_code(lambda: self._get_editor().commit(prepared))
            self.generation = edits.generation

    def catch_up(self, route: Route) -> None:
        """Before a call. A worker that cannot have the fix fails, rather than run the old code."""
        if not self.wanted.generation:
            return
        try:
            with self._lock:
                self.commit()
                self.settle()
                if self.has_copies and route.preparation is None:
                    self._agent.probe(self._get_editor().catch_up([route.function]))
        except EditError as error:
            self._agent.send(messages.Notice(f"A worker cannot take the edit, and fails: {error}"))
            raise RuntimeError(f"flowdap could not apply an edit in this worker: {error}") from None

    def settle(self) -> None:
        """A script's top level goes on defining things the old way, after an edit."""
        if self._editor:
            with self._lock:
                if self._editor.settle():
                    self._agent.recompile()

    def successor(self, code: CodeType) -> CodeType:
        newer = self._editor.successor(code) if self._editor else code
        if newer is not code:
            self._predecessors.setdefault(id(newer), self.first_version(code))
        return newer

    def first_version(self, code: CodeType) -> CodeType:
        return self._predecessors.get(id(code), code)

    def export(self, module: str, name: str) -> bytes | None:
        """In the driver: a global, for a worker whose copy of a function came without it."""
        with suppress(Exception), udfs.shipping():
            if udfs.pickle_by_value:
                return udfs.pickle_by_value(vars(sys.modules[module])[name])
        return None

    def fetch(self, module: str, names: list[str]) -> Mapping[str, object]:
        import pickle  # the engine has imported it by now

        found = {name: self._agent.request(messages.Export(module, name)) for name in names}
        return {name: pickle.loads(data) for name, data in found.items() if data}

    def _get_editor(self) -> Editor:
        if self._editor is None:
            from flowdap.edits.editor import Editor

            self._editor = Editor(self.versions, self._agent.breakpoints.store.original, self.fetch)
        return self._editor

    def _change_code(self, change: Callable[[], None]) -> None:
        original = self._agent.breakpoints.store.original
        with self._agent.lock:
            before: dict[FunctionType, CodeType] = {
                function: original(function.__code__)
                for function in cpython.all_functions()
                if self.versions.of(original(function.__code__))
            }
            change()
            for function, old in before.items():
                if (new := original(function.__code__)) is not old:
                    self._predecessors.setdefault(id(new), self.first_version(old))
            self._agent.recompile()
