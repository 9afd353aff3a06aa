"""The agent of a worker that the job did not start."""

from __future__ import annotations

import os
import socket
import sys
import time
from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from types import CodeType, FrameType, ModuleType
from typing import TYPE_CHECKING

from flowdap import cpython, joining, origins
from flowdap.abroad import door
from flowdap.agent import calls, gate
from flowdap.agent.agent import Agent
from flowdap.agent.fixes import Fixes
from flowdap.agent.routes import Route
from flowdap.agent.threads import JobThread
from flowdap.callables import Function
from flowdap.copies import content_of, originals
from flowdap.edits import EditError, codes, heap, version_of_source
from flowdap.udfs import Udf
from flowdap.wire import messages
from flowdap.wire.handshake import Ticket
from flowdap.wire.link import Link

if TYPE_CHECKING:
    from flowdap.abroad.sharing import GuestEditor

_IDLE_SECONDS = 60
"""A job that was cut off keeps its edits from the next job, until it has sent nothing so long."""

past_runs: dict[str, bool] = {}
"""Those that have left this process, and whether they had edits."""


class _GuestFixes(Fixes):
    _agent: Guest
    _editor: GuestEditor | None
    shipped = 0
    """The most edits that the job had applied when it shipped something."""

    def catch_up(self, route: Route) -> None:
        if self.wanted.generation < self.shipped:
            self._agent.request(messages.Settle())  # it is on its way, unless the line is cut
        is_undone = self._agent.is_shared and past_runs.get(self._agent.run_folder)
        if self.wanted.generation < self.shipped or is_undone:
            door.undebugged(None, lacks_edits=True)()
        super().catch_up(route)

    def revised(self, module: CodeType) -> CodeType:
        if not self._agent.is_shared:
            return super().revised(module)
        self._imports += 1
        return module

    def successor(self, code: CodeType) -> CodeType:
        is_common = self._agent.is_shared and not self._agent.ships(code)
        return code if is_common else super().successor(code)

    def apply_again(self) -> None:
        """If that fails, so does the job's next call."""
        with self._lock:
            self.generation = 0
            self.commit()

    def undo(self) -> None:
        if self._editor:
            with self._lock:
                self._editor.undo()

    def unswitched(self, code: CodeType) -> CodeType:
        return self._editor.unswitched(code) if self._editor else code

    def _new_editor(self) -> GuestEditor:
        from flowdap.abroad.sharing import GuestEditor

        return GuestEditor(self._agent)


class Guest(Agent):
    fixes: _GuestFixes
    _fixes_class = _GuestFixes

    def __init__(self, ticket: Ticket, may_dial: bool) -> None:
        # Only Dask's workers have neighbours. The first UDF says whether this really is one.
        self.is_shared = "distributed" in sys.modules
        self._ticket, self._may_dial = ticket, may_dial
        self._last_arrival = 0.0
        self._landed: set[int] = set()
        self._imported: set[str] = set()
        """The versions of the modules that this process has loaded from its own disk."""
        self._matched: set[tuple[str, str]] = set()
        super().__init__(ticket.run)

    def _begin_process(self, inherited: FrameType | None) -> None:
        super()._begin_process(inherited)
        self.testament.close()  # the coordinator could not read a black box

    def dial(self) -> Link:
        if not self._may_dial:
            raise ConnectionError("the door has tried")
        try:
            link = Link(self._ticket)
        except OSError as error:
            door.warn(list(self._ticket.addresses), self._ticket.port, error)
            raise
        link.send(messages.Hello(os.getpid(), self._host))
        return link

    @cached_property
    def _host(self) -> str:
        return socket.gethostname()

    def send(self, message: object) -> None:
        match message:
            case messages.Loaded(path, text) if (
                path,
                version_of_source(text),
            ) not in self._matched:
                pass  # it is the cluster's own, or another job's
            case _:
                super().send(message)

    def dismiss(self, pid: int) -> None:
        pass

    # Coming and going

    def note_arrival(self, edits: int) -> None:
        self._last_arrival = time.monotonic()
        if edits > self.fixes.shipped:
            with self.lock:
                self.fixes.shipped = edits
                self._after_change()

    def count_edits(self) -> int:
        return max(self.fixes.shipped, self.fixes.wanted.generation)

    @property
    def may_go(self) -> bool:
        is_recent = time.monotonic() - self._last_arrival < _IDLE_SECONDS
        needs_edits = self.fixes.generation and is_recent and self.run_folder not in past_runs
        return not (self.is_connected or needs_edits)

    def on_hang_up(self) -> None:
        if self.timekeeper and self.timekeeper.tracker:
            self.timekeeper.tracker.withdraw()

    def leave(self) -> None:
        """Gives the process back as it was. A call that would miss the job's edits then fails."""
        with self.lock:  # the next job, with spies of its own, waits here until ours have gone
            if self.run_folder in past_runs:
                return
            past_runs[self.run_folder] = self.count_edits() > 0
            for thread in self.threads:
                thread.call_to_attention()
        with self.threads.current():
            self.fixes.undo()

    # Whose code and calls

    def wrap(self, function: Function, udf: Udf) -> Function:
        if udf.run not in (None, self.run_folder):
            return door.undebugged(function, lacks_edits=past_runs.get(udf.run, False))
        self.is_shared &= udf.has_neighbours
        return super().wrap(function, udf)

    def owns(self, frame: FrameType) -> bool:
        """Whether the frame is doing this job's work."""
        if not self.is_shared:
            return True
        for each in cpython.stack(frame):
            if gate.is_gate(each):
                return calls.Call(each).route in self.routes
            if self.ships(each.f_code):
                return True
        return False

    def own_threads(self) -> Container[int]:
        if not self.is_shared:
            return super().own_threads()
        running = self.threads.running_frames().items()
        return {ident for ident, frames in running if frames and self.owns(frames[0])}

    def free_thread(self, frame: FrameType) -> JobThread | None:
        thread = super().free_thread(frame)
        return thread if thread and self.owns(frame) else None

    def ships(self, code: CodeType) -> bool:
        """In a shared process, only code that no other job can be running."""
        if not self.is_shared:
            return super().ships(code)
        original = self.breakpoints.store.original(code)
        version = self.fixes.versions.of(original)
        return id(original) in self._landed or not (version is None or version in self._imported)

    def land(self, code: CodeType, version: str | None) -> CodeType:
        if id(code) not in self._landed:
            self._landed.update(map(id, codes.walk(code)))
        return super().land(code, version)

    def pristine(self, code: CodeType) -> CodeType:
        return super().pristine(self.fixes.unswitched(code))

    def _describe_job(self, message: object) -> None:
        if not self.is_shared:
            super()._describe_job(message)

    # The worker's own files

    def take_stock(self) -> None:
        """Of the modules that were imported before it came."""
        found: defaultdict[str, list[CodeType]] = defaultdict(list)
        with self.threads.current():
            if not self.connect():
                return
            for function in cpython.functions_in(origins.is_users):
                if not heap.is_copy(function.__globals__):
                    found[function.__code__.co_filename].append(function.__code__)
            for filename, loaded in found.items():
                if (text := content_of(filename)) and self._match(filename, text):
                    self._adopt_imported(filename, loaded, text)
            self.recompile()

    def adopt(self, code: CodeType, earlier: bytes | None = None) -> CodeType:
        if self.run_folder in past_runs:
            return code
        if origins.is_users(code.co_filename) and (text := content_of(code.co_filename)):
            with self.threads.current():
                self._match(code.co_filename, text)
        return super().adopt(code, earlier)

    def note_imported(self, module: ModuleType) -> None:
        """A shared process imports the text that it has, and takes the job's edits afterwards."""
        if not (self.is_shared and self.fixes.wanted.generation) or self.run_folder in past_runs:
            return
        if originals[str(vars(module).get("__file__"))] in self.fixes.edited_paths:
            try:
                with self.threads.current():
                    self.fixes.apply_again()
            except EditError as error:
                with self.lock:
                    self._after_change()
                if self.owns(cpython.get_frame()):
                    raise RuntimeError(f"flowdap could not apply an edit here: {error}") from None

    def _adopt_imported(self, filename: str, loaded: list[CodeType], text: bytes) -> None:
        """The file may have been deployed again since, with no restart."""
        current = joining.unchanged(loaded, text)
        self.adopt_loaded(current, text, is_cell=False)
        stale = {each.co_name for each in loaded} - {each.co_name for each in current}
        # An earlier job's edits may have left functions that were never in the file.
        if names := [name for name in sorted(stale) if f"def {name}(".encode() in text]:
            self.notify(
                f"{filename} on {self._host} has changed since it was imported, so breakpoints and "
                f"edits do not reach {', '.join(names)}. Restart the workers."
            )

    def _match(self, filename: str, text: bytes) -> bool:
        """Whether the user has a file of which this is a copy."""
        path, version = origins.real_path(filename), version_of_source(text)
        self._imported.add(version)
        self.fixes.introduce()
        original = originals.known_as(path, version) or self.request(
            messages.FindOriginal(path, version)
        )
        originals.pin(filename, original or f"{self._host}:{path}")
        self._matched.add((original, version))
        return bool(original)
