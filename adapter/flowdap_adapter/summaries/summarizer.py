"""Sums up a run for the language server, as the coordinator hears of it."""

from __future__ import annotations

import asyncio
import os
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from flowdap.wire import messages
from flowdap_adapter.coordinator.roster import rows_by_udf
from flowdap_adapter.coordinator.stops import ThreadKey

if TYPE_CHECKING:
    from flowdap_adapter.coordinator.coordinator import Coordinator
    from flowdap_adapter.summaries.format import Summary
    from flowdap_adapter.summaries.scribe import Scribe

REFRESH_SECONDS = 1
MOST_ENTRIES = 500
"""Of each list in a summary."""
_MOST_CHARACTERS = 300

_Cause = tuple[Literal["failure", "death", "breach"], str, str, messages.Place, str]
"""The sort, the UDF, the kind, where, and an explanation that holds no data."""


class Summarizer:
    def __init__(self, coordinator: Coordinator) -> None:
        self._job = coordinator
        self._started = time.time()
        self._failures: Counter[str] = Counter()
        self._causes: Counter[_Cause] = Counter()
        self._timer: asyncio.TimerHandle | None = None
        self._scribe: Scribe | None = None
        self._has_ended = False

    def hear(self, agent: int, message: object) -> None:
        match message:
            case messages.Request(_, messages.Failed(call, _, False)):
                self._note_reported(call.facts)
            case messages.FailedAgain(facts):
                self._note_reported(facts)
            # Where failures are reported, that comes before the stop and has been counted.
            case messages.Hit(failure=messages.Failure("udf", place, chain)) if (
                not self._job.casebook.wants_failures
            ):
                thread = self._job.roster.get(ThreadKey(agent, message.thread))
                self._note("failure", (thread and thread.state.udf) or "", chain[0].kind, place)
        self._refresh_soon()

    def note_death(self, udf: str, frames: Sequence[tuple[str, int, str]]) -> None:
        places = (messages.Place(path, None, line) for path, line, _ in frames)
        self._note("death", udf, "Died", next(places, None))
        self._refresh_soon()

    def close(self) -> None:
        self._has_ended = True
        if self._timer:
            self._timer.cancel()
        self._save()

    def _note_reported(self, facts: dict[str, Any]) -> None:
        place = None
        if path := facts.get("path"):
            place = messages.Place(path, facts.get("versions", {}).get(path), facts["line"])
        self._note("failure", facts["udf"], facts.get("error", "Exception"), place)

    def _note(
        self, sort: Literal["failure", "death"], udf: str, kind: str, place: messages.Place | None
    ) -> None:
        self._failures[udf] += 1
        declared = self._job.dataflow.udfs.get(udf)
        if place := place or (declared.place if declared else None):
            cause: _Cause = sort, udf, kind, place, ""
            if cause in self._causes or len(self._causes) < MOST_ENTRIES:
                self._causes[cause] += 1

    def _refresh_soon(self) -> None:
        if self._timer is None and not self._has_ended:
            self._timer = asyncio.get_running_loop().call_later(REFRESH_SECONDS, self._save)

    def _save(self) -> None:
        self._timer = None
        # A replay's few rows say nothing of the job's.
        if self._job.sources.files and not self._job.casebook.policy.is_replay:
            from flowdap_adapter.summaries.scribe import Scribe  # not while the job starts

            with suppress(RuntimeError):  # no thread is to be had
                self._scribe = self._scribe or Scribe()
                self._scribe.save(*self._sum_up())

    def _sum_up(self) -> tuple[Summary, dict[str, bytes]]:
        from flowdap_adapter.summaries.format import Spot, Summary, Trouble, UdfCount

        job = self._job
        texts: dict[str, bytes] = {}

        def spot(place: messages.Place) -> Spot:
            known = job.sources.texts_of(place.path)
            version = place.version or next(reversed(known), "")
            if version in known:
                texts[version] = known[version]
            return Spot(place.path, version, place.line)

        tallies = list(job.roster.tallies())
        rows, causes, breaches = rows_by_udf(tallies), self._causes.copy(), Counter[str]()
        seconds = defaultdict[str, float](float)
        for each in tallies:
            seconds[each.udf] += each.seconds
            if breach := each.breach:
                causes["breach", each.udf, breach.kind, breach.place, breach.text] += each.calls
                breaches[each.udf] += each.calls
        troubles = [
            Trouble(sort, udf, kind[:_MOST_CHARACTERS], spot(place), n, text[:_MOST_CHARACTERS])
            for (sort, udf, kind, place, text), n in causes.most_common(MOST_ENTRIES)
        ]
        udfs = [
            UdfCount(
                name,
                spot(each.place) if each.place else None,
                rows.get(name, 0),
                self._failures[name],
                breaches[name],
                seconds[name],
            )
            for name, each in islice(job.dataflow.udfs.items(), MOST_ENTRIES)
        ]
        paths = list(islice(job.sources.files, MOST_ENTRIES))
        program, pid = job.casebook.policy.program, os.getpid()
        summary = Summary(program, pid, self._started, self._has_ended, paths, udfs, troubles, {})
        return summary, texts
