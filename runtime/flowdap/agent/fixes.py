"""Applies the job's hot edits in this process, and in the functions that arrive in it later."""

from __future__ import annotations

import gc
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from flowdap import abroad, cpython, origins, udfs
from flowdap.agent.routes import Route
from flowdap.copies import content_of, originals
from flowdap.edits import EditError, Versions, forks, version_of_source
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent
    from flowdap.edits.editor import Editor
    from flowdap.edits.prepared import Prepared


class Fixes:
    def __init__(self, agent: Agent) -> None:
        self.versions = Versions(lambda code: agent.breakpoints.store.original(code))
        self.generation = 0
        self._wanted = self._offered = messages.ApplyEdits(0, [])
        self.arrivals = 0
        """How often code has come by value, as it will again in its old version."""
        self._imports = 0
        self._agent = agent
        self._editor: Editor | None = None
        self._lent: dict[tuple[str, str], tuple[Mapping[str, object] | None, float]] = {}
        self._prepared: tuple[messages.ApplyEdits, int, Prepared, object] | None = None
        self.reset_lock()

    def reset_lock(self) -> None:
        # Not the agent's: an edit may wait for the driver, while the control thread must not.
        self._lock = threading.RLock()

    @property
    def wanted(self) -> messages.ApplyEdits:
        return self._wanted

    @wanted.setter
    def wanted(self, edits: messages.ApplyEdits) -> None:
        """A process that has prepared an edit is sent only its generation."""
        self._wanted = self._offered if edits.generation and not edits.revisions else edits

    @property
    def is_behind(self) -> bool:
        return self.generation < self._wanted.generation

    @property
    def edited_paths(self) -> set[str]:
        return {revision["path"] for revision in self.wanted.revisions}

    def prepare(self, edits: messages.ApplyEdits) -> dict[str, Any]:
        """Does all that can fail, and returns what the edit may miss here. Raises EditError.

        With no revisions, it only gets ready for an edit to come.
        """
        with self._lock:
            if not edits.revisions:
                self._warm_up()
                return {"copies": self._unmatched_copies()}
            self._offered = edits
            imports, stillness = self._imports, self._stillness()
            prepared = self._plan(edits)
            self._prepared = edits, imports, prepared, stillness
            return {
                "notes": [*prepared.notes, *abroad.notes_on_edits()],
                "calls": list(self._calls_in_progress(prepared)),
                "copies": self._unmatched_copies(),
                "forks": list(forks.running()),
            }

    def commit(self) -> None:
        with self._lock:
            if not self.is_behind:
                return
            edits = self.wanted
            ready, self._prepared = self._prepared, None
            if ready and ready[:2] == (edits, self._imports):
                _, _, prepared, stillness = ready
                is_still = stillness == self._stillness() and prepared.only_swaps_code
                self._put_in_force(prepared, prepared.heap if is_still else None)
            else:
                self._put_in_force(self._plan(edits))
            # A job that runs on may have made or received functions since it was prepared.
            if any(map(self._get_editor().is_outdated, self._agent.breakpoints.live_code)):
                self._put_in_force(self._plan(edits))
            self.generation = edits.generation
            self._lent.clear()

    def catch_up(self, route: Route) -> None:
        """Before a call. A worker that cannot have the fix fails, rather than run the old code."""
        if not self.wanted.generation:
            return
        try:
            with self._lock:
                self.commit()
                self.settle()
                if self.arrivals and route.preparation is None:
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
        return self._editor.successor(code) if self._editor else code

    def revised(self, module: CodeType) -> CodeType:
        """What to import in place of a text that has been edited since it was copied, or read."""
        self.introduce()
        self._imports += 1
        filename, version = module.co_filename, self.versions.of(module)
        for revision in self.wanted.revisions:
            is_old = version in revision["steps"] and revision["path"] == originals[filename]
            if is_old and (originals.is_copy(filename) or version != _saved_version(filename)):
                module = compile(revision["source"], filename, "exec", dont_inherit=True)
                self.versions.register(module, revision["version"])
        return module

    def introduce(self) -> None:
        _introduce(self.wanted)

    def first_version(self, code: CodeType) -> CodeType:
        return self._editor.first_version(code) if self._editor else code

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

    def lend(self, carried: dict[str, Any], names: Iterable[str]) -> None:
        """Adds the driver's globals that an expression names to those that a function carried."""
        module = carried.get("__name__", "")
        for name in names:
            value, good_until = self._lent.get((module, name), (None, 0))
            if time.monotonic() > good_until:
                value = {}
                with suppress(Exception):  # the expression fails with a NameError of its own
                    value = self.fetch(module, [name])
                self._lent[module, name] = value, float("inf") if value else time.monotonic() + 1
            carried.update(value or {})

    def _get_editor(self) -> Editor:
        if self._editor is None:
            self._editor = self._new_editor()
        return self._editor

    def _new_editor(self) -> Editor:
        from flowdap.edits.editor import Editor

        return Editor(self.versions, self._agent.breakpoints.store.original, self.fetch)

    def _plan(self, edits: messages.ApplyEdits) -> Prepared:
        _introduce(edits)
        return self._get_editor().prepare(edits.revisions)

    def _stillness(self) -> object:
        """Equal to an earlier one if none of the user's functions can have been made since."""
        orders = self._agent.traffic.orders
        is_held = orders.mode == messages.Mode.HOLD and not orders.step
        return (orders.serial, self.arrivals) if is_held else object()

    def _put_in_force(self, prepared: Prepared, heap: list[FunctionType] | None = None) -> None:
        with self._agent.lock:
            self._get_editor().commit(prepared)
            for _, new in prepared.replaced:  # which saves `recompile` a second pass
                self._agent.breakpoints.store.current(new)
            self._agent.recompile(heap)

    def _warm_up(self) -> None:
        """Pays for the imports and the paths that a first edit would have to wait for."""
        self._get_editor()
        cpython.functions_in(originals.__getitem__)
        if gc.isenabled():  # what was just imported is due for it, and slow to go through once
            gc.collect(1)

    def _calls_in_progress(self, prepared: Prepared) -> Iterator[tuple[str, str, bool, bool]]:
        """The file, the function, whether its own code was edited, and whether it is in a UDF."""
        for top in cpython.frames_by_thread().values():
            for frame in filter(self._is_followed, cpython.stack(top)):
                code = self._agent.breakpoints.store.original(frame.f_code)
                is_edited, in_udf = prepared.leaves_behind(code), self._agent.is_in_udf(frame)
                yield originals[code.co_filename], code.co_qualname, is_edited, in_udf

    def _is_followed(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self.versions.files

    def _unmatched_copies(self) -> list[str]:
        files = list(self.versions.files)
        return [originals[e] for e in files if _is_held(e) and not originals.is_copy(e)]


@cache
def _is_held(filename: str) -> bool:
    """Whether the file is in a zip, or in an engine's folder of copies."""
    path = origins.real_path(filename)
    while (folder := os.path.dirname(path)) != path:
        if origins.holds_copies(folder) or os.path.isfile(folder):
            return True
        path = folder
    return False


def _saved_version(filename: str) -> str:
    return version_of_source(content_of(filename) or b"")


def _introduce(edits: messages.ApplyEdits) -> None:
    """An engine's copies of the edited files no longer have the same bytes."""
    for revision in edits.revisions:
        originals.note_versions(revision["path"], [revision["version"], *revision["steps"]])
