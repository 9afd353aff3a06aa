"""Failing rows that the job goes on without: each is recorded first, then reported, and counted.

Row values stay in the recording. Nothing that is said here holds any, as it may end up in a log.
"""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from flowdap.wire import messages
from flowdap_adapter.coordinator.sources import Sources
from flowdap_adapter.errors import Problem
from flowdap_adapter.wording import counted

if TYPE_CHECKING:
    from flowdap_adapter.recording import Recorder

OnError = Literal["stop", "fail", "skip"]

DEFAULT_MAX_SKIPS = 1000
DEFAULT_MAX_RECORD_MEGABYTES = 1024
_REPORTS_FOR_EACH_CAUSE = 3


@dataclass
class Policy:
    on_error: OnError = "stop"
    max_skips: int = DEFAULT_MAX_SKIPS
    record: str | None = None
    max_record_megabytes: float = DEFAULT_MAX_RECORD_MEGABYTES
    program: str | None = None
    cwd: str = ""
    python: str = ""


class Casebook:
    def __init__(self, policy: Policy, sources: Sources, say: Callable[[str], None]) -> None:
        self.policy = policy
        self._sources = sources
        self._say = say
        self._recorder: Recorder | None = None
        self._causes: Counter[tuple[str, str]] = Counter()
        self._has_said: set[str] = set()
        if policy.record:
            self._open()

    @property
    def wants_failures(self) -> bool:
        return self.policy.on_error != "stop" or self.policy.record is not None

    def on_failed(self, failed: messages.Failed, worker: int | None) -> bool:
        """Whether the row is to be skipped."""
        skips = failed.is_users_choice or self._may_skip(failed)
        action = "skipped" if skips else "failed"
        facts = failed.call.facts | {"worker": worker, "action": action}
        if not self.record(facts, dict(failed.call.blobs), dict(failed.call.versions)):
            skips, action = False, "failed"
        cause = action, _cause(facts)
        self._causes[cause] += 1
        is_shown_anyway = self.policy.on_error == "stop"
        if not is_shown_anyway and self._causes[cause] <= _REPORTS_FOR_EACH_CAUSE:
            self._report(facts, action)
        return skips

    def record(
        self, facts: dict[str, Any], blobs: dict[str, bytes], versions: dict[str, str | None]
    ) -> bool:
        from flowdap_adapter.recording import RecordingError

        texts = {path: self._sources.text_of(path, versions.get(path)) for path in facts["sources"]}
        try:
            self._open().add(facts, blobs, {path: text for path, text in texts.items() if text})
        except RecordingError as error:
            self._say_once(f"{error} From here on, no failing row is recorded or skipped.")
            return False
        return True

    def close(self, status: int) -> None:
        for action in ("skipped", "failed"):
            causes = {cause: n for (done, cause), n in self._causes.most_common() if done == action}
            if causes and (action == "skipped" or self.policy.on_error != "stop"):
                heading = f"{counted(sum(causes.values()), 'row')} {action}:"
                self._say(
                    "\n".join([heading, *(f"  {n:,} {cause}" for cause, n in causes.items())])
                )
        if self._recorder is None:
            return
        from flowdap_adapter.recording import RecordingError

        try:
            self._recorder.close(status)
        except RecordingError as error:
            self._say(str(error))
        if self._recorder.count:
            self._say(self._how_to_replay())

    def _open(self) -> Recorder:
        from flowdap_adapter.recording import Recorder  # most runs record nothing

        policy = self.policy
        self._recorder = self._recorder or Recorder(
            policy.record,
            program=policy.program,
            cwd=policy.cwd,
            python=policy.python,
            limit=int(policy.max_record_megabytes * 2**20),
        )
        return self._recorder

    def _may_skip(self, failed: messages.Failed) -> bool:
        if self.policy.on_error != "skip":
            return False
        skipped = sum(count for (action, _), count in self._causes.items() if action == "skipped")
        if failed.why_not_skip:
            udf = failed.call.facts["udf"]
            self._say_once(f"A failing call of {udf} cannot be skipped: {failed.why_not_skip}.")
        elif skipped >= self.policy.max_skips:
            self._say_once(
                f"The limit of {counted(skipped, 'skipped row')} is reached (--max-skips)."
            )
        else:
            return True
        return False

    def _report(self, facts: dict[str, Any], action: str) -> None:
        where = ", ".join(f"{name} {value}" for name, value in facts.get("location", {}).items())
        self._say(
            f"{action.capitalize()}: {_cause(facts)}, on worker {facts['worker']} at its row "
            f"{facts['position']:,}{where and f' ({where})'}, a {facts['shape']}."
        )
        if self._recorder and self._recorder.count:  # now, as the run may never end in good order
            self._say_once(self._how_to_replay())

    def _how_to_replay(self) -> str:
        assert self._recorder is not None
        return f"To see the rows: flowdap replay {shlex.quote(str(self._recorder.folder))} --show"

    def _say_once(self, text: str) -> None:
        if text not in self._has_said:
            self._has_said.add(text)
            self._say(text)


def open_casebook(policy: Policy, sources: Sources, say: Callable[[str], None]) -> Casebook:
    """Refuses a folder that cannot be recorded in, before the job starts."""
    if policy.record is None:
        return Casebook(policy, sources, say)
    from flowdap_adapter.recording import RecordingError

    try:
        return Casebook(policy, sources, say)
    except RecordingError as error:
        raise Problem.BAD_SETTING(key="record", detail=error) from None


def _cause(facts: dict[str, Any]) -> str:
    place = f" at {os.path.basename(facts['path'])}:{facts['line']}" if "path" in facts else ""
    return f"{facts.get('error', 'by hand')} in {facts['udf']}{place}"
