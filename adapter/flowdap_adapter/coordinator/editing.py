"""Sends saved edits to every process of the job: whole, or not at all."""

from __future__ import annotations

import asyncio
import importlib
import os
from typing import TYPE_CHECKING

from flowdap.wire import messages
from flowdap_adapter.coordinator import sources
from flowdap_adapter.coordinator.sources import SourceFile
from flowdap_adapter.errors import Problem, Refusal
from flowdap_adapter.wording import counted

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator
    from flowdap_adapter.edits.planning import Edit

PREPARE_SECONDS = 60
"""A fix may import a large library."""
WARM_UP_SECONDS = 0.5
"""How long a stop lasts before processes get ready for an edit. The stop itself is served first."""

Saved = dict[str, bytes]


class Editing:
    def __init__(self, coordinator: Coordinator) -> None:
        self.applied = messages.ApplyEdits(0, [])
        self._coordinator = coordinator
        self._files = coordinator.sources.files
        self._refused: Saved = {}
        """The texts for which the last resume was refused."""
        self._turn = asyncio.Lock()
        self._warming: asyncio.Task[None] | None = None

    def expect_edit(self) -> None:
        """At a stop, where processes have time to spare."""
        if self._warming is None or self._warming.done():
            self._warming = asyncio.create_task(self._warm_up())

    async def before_resuming(self) -> None:
        """Refuses once for each text that cannot be applied, and then says what runs instead."""
        async with self._turn:
            saved = self._unapplied()
            was_refused, self._refused = saved == self._refused, saved
            if saved and was_refused:
                self._coordinator.say(f"Going on with the old code of {_names(saved)}.")
            elif saved:
                await self._apply(saved, "Fix it, or ask again to go on with the old code.")

    async def reload(self) -> bool:
        """Whether there was anything to apply."""
        async with self._turn:
            if saved := self._unapplied():
                await self._apply(saved, "The old code is still in place.")
            return bool(saved)

    async def _warm_up(self) -> None:
        await asyncio.sleep(WARM_UP_SECONDS)
        if self._coordinator.queue.shown:
            importlib.import_module("flowdap_adapter.edits.planning")
            await self._coordinator.ask_all(messages.PrepareEdits(messages.ApplyEdits(0, [])))

    def _unapplied(self) -> Saved:
        saved = {path: sources.read(path) for path in self._files}
        return {
            path: text
            for path, text in saved.items()
            if text is not None and self._files[path].needs_edit(text)
        }

    async def _apply(self, saved: Saved, advice: str) -> None:
        coordinator = self._coordinator
        try:
            edits = {path: _plan(self._files[path], text) for path, text in saved.items()}
            revisions = {path: file.revision for path, file in self._files.items()}
            revisions |= {path: edit.revision for path, edit in edits.items()}
            wanted = messages.ApplyEdits(
                self.applied.generation + 1, list(filter(None, revisions.values()))
            )
            notes = await self._prepare(wanted)
        except Refusal as refusal:
            reason = str(refusal).rstrip(".")
            raise Problem.EDIT_REFUSED(reason=reason, advice=advice) from None
        for path, text in saved.items():
            file = self._files[path]
            file.note_text(text)
            file.revision = edits[path].revision
            sources.drop_bytecode(path)
        self.applied, self._refused = wanted, {}
        coordinator.send_breakpoints()
        coordinator.broadcast(wanted)
        for agent, answer in (await coordinator.ask_all(messages.CommitEdits())).items():
            if isinstance(answer, Refusal) and answer.problem != Problem.WORKER_GONE:
                name = coordinator.roster.name_of(agent, None)
                notes.append(f"The edit has not taken effect in {name} yet: {answer}")
        self._announce(edits, notes)
        await asyncio.sleep(0)  # so that the console says it before the request is answered

    async def _prepare(self, wanted: messages.ApplyEdits) -> list[str]:
        notes: list[str] = []
        answers = await self._coordinator.ask_all(messages.PrepareEdits(wanted), PREPARE_SECONDS)
        for answer in answers.values():
            if not isinstance(answer, Refusal):
                notes += answer
            elif answer.problem != Problem.WORKER_GONE:
                raise answer
        return notes

    def _announce(self, edits: dict[str, Edit], notes: list[str]) -> None:
        coordinator = self._coordinator
        changed = [name for edit in edits.values() for name in edit.changed]
        what = ", ".join(changed) or "only comments and layout"
        workers = sum(thread.worker is not None for thread in coordinator.roster)
        coordinator.say(
            f"Applied the edit of {_names(edits)} ({what}) to {counted(workers, 'worker')} and "
            "the driver. Later workers get it too."
        )
        for note in dict.fromkeys(
            [*(note for edit in edits.values() for note in edit.notes), *notes]
        ):
            coordinator.say(note)


def _plan(file: SourceFile, text: bytes) -> Edit:
    from flowdap_adapter.edits import planning  # most runs see no edit

    if file.versions - file.texts.keys():
        name = os.path.basename(file.path)
        raise Problem.WORKER_SAYS(detail=f"{name} was saved again while the job was loading it")
    try:
        return planning.plan_edit(file.path, file.texts, text)
    except planning.Unappliable as reason:
        raise Problem.WORKER_SAYS(detail=reason) from None


def _names(paths: Saved | dict[str, Edit]) -> str:
    return ", ".join(map(os.path.basename, paths))
