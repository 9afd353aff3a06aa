"""Sends saved edits to every process of the job: whole, or not at all."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING, Any

from flowdap.wire import messages
from flowdap.wording import counted
from flowdap_adapter.coordinator import sources
from flowdap_adapter.coordinator.breakpoints import BreakpointTable
from flowdap_adapter.coordinator.sources import SourceFile
from flowdap_adapter.edits import unfollowed
from flowdap_adapter.errors import Problem, Refusal

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator
    from flowdap_adapter.edits.planning import Edit

PREPARE_SECONDS = 60
"""A fix may import a large library."""
WARM_UP_SECONDS = 0.5
"""How long a stop lasts before processes get ready for an edit. The stop itself is served first."""

Saved = dict[str, bytes]
Findings = dict[int, dict[str, list[Any]]]
"""By agent, what it answered to `PrepareEdits`."""

_NO_EDIT = messages.PrepareEdits(messages.ApplyEdits(0, []))


class Editing:
    def __init__(self, coordinator: Coordinator, breakpoints: BreakpointTable) -> None:
        self._breakpoints = breakpoints
        self.applied = messages.ApplyEdits(0, [])
        self._coordinator = coordinator
        self._files = coordinator.sources.files
        self._refused: Saved = {}
        """The texts for which the last resume was refused."""
        self._refused_outside: Saved = {}
        """The same, for files that the job takes no edits of."""
        self._known_copies: set[str] = set()
        self._turn = asyncio.Lock()
        self._warming: asyncio.Task[None] | None = None

    def expect_edit(self) -> None:
        """At a stop, where processes have time to spare."""
        self._note_breakpoint_files()
        if self._warming is None or self._warming.done():
            self._warming = asyncio.create_task(self._warm_up())

    async def before_resuming(self) -> None:
        """Refuses once for each text that cannot be applied, and then says what runs instead."""
        async with self._turn:
            await self._check_unfollowed(may_refuse=True)
            saved = self._unapplied()
            was_refused, self._refused = saved == self._refused, saved
            if saved and was_refused:
                self._coordinator.say(f"Going on with the old code of {_names(saved)}.")
            elif saved:
                await self._apply(saved, "Fix it, or ask again to go on with the old code.")

    async def reload(self) -> bool:
        """Whether there was anything to apply."""
        async with self._turn:
            had_unfollowed = await self._check_unfollowed(may_refuse=False)
            if saved := self._unapplied():
                await self._apply(saved, "The old code is still in place.")
            return bool(saved) or had_unfollowed

    async def _warm_up(self) -> None:
        await asyncio.sleep(WARM_UP_SECONDS)
        if not self._coordinator.queue.shown:
            return
        from flowdap_adapter.edits import planning

        seen = self._coordinator.sources.seen
        for path in seen.keys() & self._files.keys():
            for text in self._files[path].texts.values():
                planning.outline_of(path, text)
        for copy in sorted((await self._unmatched_copies() & seen.keys()) - self._known_copies):
            self._known_copies.add(copy)
            self._coordinator.say(
                f"{copy} is a copy whose original was not found, so edits of the original do not "
                "reach it. Set a breakpoint in the original before you edit it."
            )

    async def _unmatched_copies(self) -> set[str]:
        answers = (await self._coordinator.ask_all(_NO_EDIT)).values()
        return {copy for e in answers if not isinstance(e, Refusal) for copy in e["copies"]}

    def _note_breakpoint_files(self) -> None:
        for each in self._breakpoints:
            if each.path:
                self._coordinator.sources.note_seen(each.path, each.anchor and each.anchor[0])

    async def _check_unfollowed(self, *, may_refuse: bool) -> bool:
        """Whether the user has saved a file that the job runs, but takes no edits of."""
        self._note_breakpoint_files()
        if not (saved := self._coordinator.sources.saved_but_not_loaded()):
            return False
        copies = await self._unmatched_copies()
        reasons = [each for path in saved if (each := unfollowed.reason(path, copies))]
        if reasons and may_refuse and saved != self._refused_outside:
            self._refused_outside = saved
            advice = "Ask again to go on with its old code."
            raise Problem.EDIT_REFUSED(reason=". ".join(reasons), advice=advice)
        self._coordinator.sources.seen.update(saved)
        for reason in reasons:
            self._coordinator.say(f"{reason}. The job goes on with its old code.")
        return bool(reasons)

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
            findings = await self._prepare(wanted)
        except Refusal as refusal:
            reason = str(refusal).rstrip(".")
            raise Problem.EDIT_REFUSED(reason=reason, advice=advice) from None
        for path, text in saved.items():
            file = self._files[path]
            file.note_text(text)
            file.revision = edits[path].revision
            sources.drop_bytecode(path)
        self.applied, self._refused = wanted, {}
        coordinator.givens.distrust()
        coordinator.send_breakpoints()
        for agent, link in coordinator.agents.items():
            link.send(messages.ApplyEdits(wanted.generation, []) if agent in findings else wanted)
        notes = self._notes(edits, findings)
        for agent, answer in (await coordinator.ask_all(messages.CommitEdits())).items():
            if isinstance(answer, Refusal) and answer.problem != Problem.WORKER_GONE:
                name = coordinator.roster.name_of(agent, None)
                notes.append(f"The edit has not taken effect in {name} yet: {answer}")
        self._announce(edits, notes)
        await asyncio.sleep(0)  # so that the console says it before the request is answered

    async def _prepare(self, wanted: messages.ApplyEdits) -> Findings:
        findings: Findings = {}
        answers = await self._coordinator.ask_all(messages.PrepareEdits(wanted), PREPARE_SECONDS)
        for agent, answer in answers.items():
            if not isinstance(answer, Refusal):
                findings[agent] = answer
            elif answer.problem != Problem.WORKER_GONE:
                raise answer
        return findings

    def _notes(self, edits: dict[str, Edit], findings: Findings) -> list[str]:
        """What the edit does not reach."""
        from flowdap_adapter.edits import planning

        def found(kind: str) -> list[Any]:
            return [each for answer in findings.values() for each in answer[kind]]

        texts = {path: [*e.texts.values()][-1] for path, e in self._files.items() if e.texts}
        notes = planning.leftovers(edits, texts, found("calls")) + found("notes")
        copies = set(found("copies"))
        notes += [f"{each}." for path in edits if (each := unfollowed.other_copy(path, copies))]
        processes = self._coordinator.roster.processes
        connected = {(each.host, each.pid) for each in processes.values()}
        forks = [
            (processes[agent].host, pid, place)
            for agent in findings.keys() & processes.keys()
            for pid, place in findings[agent]["forks"]
        ]
        for host, pid, place in forks:
            if (host, pid) not in connected:
                who = f"Process {pid}, forked" if pid else "Any process that was forked"
                notes.append(
                    f"{who} at {place}{',' * bool(pid)} keeps the old code until it runs a UDF."
                )
        return notes

    def _announce(self, edits: dict[str, Edit], notes: list[str]) -> None:
        coordinator = self._coordinator
        changed = [name for edit in edits.values() for name in edit.changed]
        what = ", ".join(changed) or "only comments and layout"
        workers = sum(thread.worker is not None for thread in coordinator.roster)
        takers = f"{counted(workers, 'worker')} and the driver" if workers else "the driver"
        coordinator.say(
            f"Applied the edit of {_names(edits)} ({what}) to {takers}. Later workers get it too."
        )
        for note in dict.fromkeys(
            [*(note for edit in edits.values() for note in edit.notes), *notes]
        ):
            coordinator.say(note)


def _plan(file: SourceFile, text: bytes) -> Edit:
    from flowdap_adapter.edits import planning  # most runs see no edit

    try:
        return planning.plan_edit(file.path, file.texts, text)
    except planning.Unappliable as reason:
        raise Problem.WORKER_SAYS(detail=reason) from None


def _names(paths: Saved | dict[str, Edit]) -> str:
    return ", ".join(map(os.path.basename, paths))
