"""Failing rows that the job goes on without: each is recorded first, then reported, and counted.

Row values stay in the recording. Nothing that is said here holds any, as it may end up in a log.
"""

from __future__ import annotations

import os
import shlex
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from flowdap.wire import messages
from flowdap.wording import counted
from flowdap_adapter.coordinator.sources import Sources
from flowdap_adapter.errors import Problem

if TYPE_CHECKING:
    from flowdap_adapter.recording import Recorder

OnError = Literal["stop", "fail", "skip"]

DEFAULT_MAX_SKIPS = 1000
DEFAULT_MAX_RECORD_MEGABYTES = 1024
MAX_RECORDS_FOR_EACH_CAUSE = 1000
"""Under `fail`, where a job that gets this far is handling its errors."""
_REPORTS_FOR_EACH_CAUSE = 3

_recorded_in: set[str] = set()
"""By this adapter. Only a restart may use a folder again."""


@dataclass
class Policy:
    on_error: OnError = "stop"
    max_skips: int = DEFAULT_MAX_SKIPS
    record: str | None = None
    max_record_megabytes: float = DEFAULT_MAX_RECORD_MEGABYTES
    program: str | None = None
    cwd: str = ""
    python: str = ""
    record_stops: bool = False
    """Under `stop`, failures are recorded too, in case nobody turns out to be there."""
    is_replay: bool = False
    timing: str | None = None
    """`all`, `off`, or kinds of UDF. By default all are timed when recording, and else none."""

    @property
    def timed_kinds(self) -> list[str] | None:
        """None is all."""
        words = (self.timing or ("all" if self.record else "off")).lower().replace(",", " ").split()
        return None if "all" in words else [each for each in words if each != "off"]


class Casebook:
    def __init__(self, policy: Policy, sources: Sources, say: Callable[[str], None]) -> None:
        self.policy = policy
        self._sources = sources
        self._say = say
        self._recorder: Recorder | None = None
        self._causes: Counter[tuple[str, str]] = Counter()
        self._has_said: set[str] = set()
        self._stopped_at: dict[int | None, tuple[int, dict[str, Any]]] = {}
        """By worker, the last failure that it stopped at, and its number in the journal."""
        self._is_worth_keeping = policy.record is not None
        self._is_full = False
        self._unrecorded = 0
        self._only_counted = 0

    @property
    def wants_failures(self) -> bool:
        policy = self.policy
        is_asked_for = policy.on_error != "stop" or policy.record is not None or policy.record_stops
        return is_asked_for and not policy.is_replay

    def begin(self) -> None:
        """As the job starts, and so after the run that it restarts has ended."""
        if self.policy.record is None:
            return
        from flowdap_adapter.recording import RecordingError, folders

        folder = self.policy.record
        try:
            if folder in _recorded_in and (aside := folders.set_aside(Path(folder))):
                self._say(f"The recording of the run before is now in {aside}.")
            self._open()
        except RecordingError as error:
            raise Problem.BAD_SETTING(key="record", detail=error) from None
        _recorded_in.add(folder)

    def on_failed(self, failed: messages.Failed, worker: int | None) -> messages.Ruling:
        if not failed.is_users_choice and self._has_enough(failed.call.facts):
            self.count_only(failed.call.facts)
            return messages.Ruling(skips=False, is_recorded=False, has_enough=True)
        skips = failed.is_users_choice or self._may_skip(failed)
        facts: dict[str, Any] = {**failed.call.facts, "worker": worker}
        facts["action"] = "skipped" if skips else "failed"
        number, earlier = self._stopped_at.pop(worker, (0, {}))
        if earlier and _identity(earlier) == _identity(facts):  # retried in vain, or skipped
            facts["replaces"] = number
            self._causes["failed", _cause(earlier)] -= 1
        will_stop = self.policy.on_error == "stop" and not skips
        is_recorded = self._write(facts, dict(failed.call.blobs), dict(failed.call.versions))
        if not is_recorded:
            skips, facts["action"] = False, "failed"
        elif will_stop:
            self._stopped_at[worker] = self._open().count, facts
        self._is_worth_keeping |= not will_stop
        cause = facts["action"], _cause(facts)
        self._causes[cause] += 1
        if self.policy.on_error != "stop" and self._causes[cause] <= _REPORTS_FOR_EACH_CAUSE:
            self._report(facts)
        if skips and (reason := facts.get("missing", {}).get("input")):
            self._say_once(f"A row that {facts['udf']} skipped is lost, as {reason}.")
        return messages.Ruling(skips, is_recorded, has_enough=False)

    def count_only(self, facts: dict[str, Any]) -> None:
        self._causes["failed", _cause(facts)] += 1
        self._unrecorded += self._is_full
        if not self._is_full:
            self._only_counted += 1
            self._say_once(
                f"{_cause(facts)} has been recorded {MAX_RECORDS_FOR_EACH_CAUSE:,} times. "
                "Further ones are only counted."
            )

    def record(
        self, facts: dict[str, Any], blobs: dict[str, bytes], versions: dict[str, str | None]
    ) -> bool:
        self._is_worth_keeping = True
        if is_recorded := self._write(facts, blobs, versions):
            self._say_where()
        return is_recorded

    def close(self, status: int) -> None:
        if status == 0 and not self._is_worth_keeping:  # all were dealt with at their stops
            if self._recorder:
                self._recorder.discard()
            return
        if status and self.policy.on_error != "stop":  # the user may have left before these
            for _, facts in list(self._stopped_at.values())[-_REPORTS_FOR_EACH_CAUSE:]:
                self._report(facts)
        self._say_counts("skipped")
        if self.policy.on_error != "stop":
            self._say_counts("failed")
        if self._only_counted:
            self._say(f"Counted but not recorded: {counted(self._only_counted, 'failing row')}.")
        if self._unrecorded:
            self._say(f"{counted(self._unrecorded, 'failing row')} could not be recorded.")
        if self._recorder is None:
            return
        from flowdap_adapter.recording import RecordingError

        try:
            self._recorder.close(status)
        except RecordingError as error:
            self._say(str(error))
        if self._recorder.count:
            self._say(f"To see the rows: {self._replay_command()} --show")
            self._say(f"To run them again: {self._replay_command()}")

    def _has_enough(self, facts: dict[str, Any]) -> bool:
        is_common = self._causes["failed", _cause(facts)] >= MAX_RECORDS_FOR_EACH_CAUSE
        return self.policy.on_error == "fail" and (is_common or self._is_full)

    def _write(
        self, facts: dict[str, Any], blobs: dict[str, bytes], versions: dict[str, str | None]
    ) -> bool:
        from flowdap_adapter.recording import RecordingError, RecordingFull

        texts = {path: self._sources.text_of(path, versions.get(path)) for path in facts["sources"]}
        try:
            if not self._is_full:
                self._open().add(facts, blobs, {path: text for path, text in texts.items() if text})
                return True
        except RecordingFull as error:
            self._is_full = True
            self._say(
                f"{error} From here on, no failing row is recorded or skipped "
                "(--max-record-megabytes)."
            )
        except RecordingError as error:
            self._say_once(f"{error} A row that is not recorded is not skipped.")
        self._unrecorded += 1
        return False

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

    def _report(self, facts: dict[str, Any]) -> None:
        where = ", ".join(f"{name} {value}" for name, value in facts.get("location", {}).items())
        worker = "the driver" if facts["worker"] is None else f"worker {facts['worker']}"
        self._say(
            f"{facts['action'].capitalize()}: {_cause(facts)}, on {worker} at position "
            f"{facts['position']:,}{where and f' ({where})'}. Shape: {facts['shape']}"
        )
        self._say_where()

    def _say_where(self) -> None:
        if self._recorder and self._recorder.count:  # now, as the run may never end in good order
            self._say_once(f"Recording failing rows for: {self._replay_command()}")

    def _say_counts(self, action: str) -> None:
        causes = {cause: n for (done, cause), n in (+self._causes).most_common() if done == action}
        if causes:
            heading = f"{counted(sum(causes.values()), 'row')} {action}:"
            self._say("\n".join([heading, *(f"  {n:,} {cause}" for cause, n in causes.items())]))

    def _replay_command(self) -> str:
        python = self.policy.python
        option = ["--python", python] if python not in ("", sys.executable) else []
        return shlex.join(["flowdap", "replay", str(self._open().folder), *option])

    def _say_once(self, text: str) -> None:
        if text not in self._has_said:
            self._has_said.add(text)
            self._say(text)


def open_casebook(policy: Policy, sources: Sources, say: Callable[[str], None]) -> Casebook:
    """Refuses a folder that cannot be recorded in, before the job starts."""
    if policy.record is not None and policy.record not in _recorded_in:
        from flowdap_adapter.recording import RecordingError, folders

        try:
            folders.claim(Path(policy.record))
        except RecordingError as error:
            raise Problem.BAD_SETTING(key="record", detail=error) from None
    return Casebook(policy, sources, say)


def _identity(facts: dict[str, Any]) -> tuple[object, ...]:
    """Of a call, among its worker's."""
    return facts["udf"], facts["position"], facts.get("location")


def _cause(facts: dict[str, Any]) -> str:
    place = f" at {os.path.basename(facts['path'])}:{facts['line']}" if "path" in facts else ""
    return f"{facts.get('error', 'by hand')} in {facts['udf']}{place}"
