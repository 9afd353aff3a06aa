"""The summaries that runs have left, and where their lines are in today's text."""

import os
from typing import NamedTuple

import psutil

from flowdap_adapter.edits.lines import line_map
from flowdap_adapter.lsp.documents import Document
from flowdap_adapter.summaries import store
from flowdap_adapter.summaries.format import Spot, Summary


class Whereabouts(NamedTuple):
    line: int
    is_edited: bool


class Run:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.is_live = not summary.has_ended
        spots = [each.spot for each in summary.troubles] + [each.spot for each in summary.udfs]
        paths = {*summary.paths, *(spot.path for spot in spots if spot)}
        self.real_paths = {path: os.path.realpath(path) for path in paths if "\0" not in path}

    @property
    def label(self) -> str:
        return "live run" if self.is_live else "last run"

    def notice_kill(self) -> None:
        """A debugger that was killed never says that its run has ended."""
        try:
            self.is_live = self.is_live and psutil.Process(self.summary.pid).status() != "zombie"
        except (psutil.Error, ValueError, OverflowError):
            self.is_live = False

    def is_in(self, spot: Spot | None, document: Document) -> bool:
        return spot is not None and self.real_paths.get(spot.path, "") == document.real_path

    def locate(self, spot: Spot | None, document: Document) -> Whereabouts | None:
        """None if the line is in another file, or has been deleted."""
        if spot is None or not self.is_in(spot, document):
            return None
        if (then := self.summary.outlines.get(spot.version)) is None:
            return Whereabouts(spot.line, is_edited=False)
        now = document.text.outline
        if (line := line_map(_bytes(then), _bytes(now)).forward(spot.line)) is None:
            return None
        return Whereabouts(line, _line(then, spot.line) != _line(now, line))


class Runs:
    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int]] = {}
        self._runs: dict[str, Run] = {}

    def refresh(self) -> None:
        stamps = {path: s for path, s in store.stamps().items() if path.endswith(store.SUFFIX)}
        self._runs = {path: run for path, run in self._runs.items() if path in stamps}
        for path, stamp in stamps.items():
            if stamp != self._stamps.get(path) and (summary := store.load(path)):
                self._runs[path] = Run(summary)
        self._stamps = stamps
        for run in self._runs.values():
            run.notice_kill()

    def latest_of(self, document: Document) -> Run | None:
        runs = (run for run in self._runs.values() if document.real_path in run.real_paths.values())
        return max(runs, key=lambda run: run.summary.started, default=None)


def _bytes(outline: str) -> bytes:
    return outline.encode(errors="replace")


def _line(outline: str, number: int) -> list[str]:
    return outline.split("\n")[number - 1 : number]
