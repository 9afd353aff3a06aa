"""Saves summaries on a thread of its own, so that a slow or full disk is nothing to the job."""

import threading
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from flowdap_adapter.summaries import store
from flowdap_adapter.summaries.format import Summary, outline

_LAST_SAVE_SECONDS = 1
_MOST_SOURCE_BYTES = 2**20

_outline = lru_cache(maxsize=64)(outline)


class Scribe:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._latest: tuple[Summary, dict[str, bytes]] | None = None
        self._thread = threading.Thread(target=self._work, name="summaries", daemon=True)
        self._thread.start()

    def save(self, summary: Summary, texts: dict[str, bytes]) -> None:
        """`texts` are to be outlined, by version. Only the run's last summary is waited for."""
        with self._changed:
            self._latest = summary, texts
            self._changed.notify()
        if summary.has_ended:
            self._thread.join(_LAST_SAVE_SECONDS)

    def _work(self) -> None:
        while True:
            with self._changed:
                while self._latest is None:
                    self._changed.wait()
                (summary, texts), self._latest = self._latest, None
            with suppress(OSError):
                store.save(replace(summary, outlines=_outlines(texts)))
            if summary.has_ended:
                return


def _outlines(texts: dict[str, bytes]) -> dict[str, str]:
    room, outlines = _MOST_SOURCE_BYTES, {}
    for version, text in texts.items():
        if len(text) <= room:
            room -= len(text)
            outlines[version] = _outline(text)
    return outlines
