"""A finding, the test of whether it is worth making, and its turns of phrase."""

import re
import shlex
from typing import Literal

import msgspec

from flowdap_adapter.recording.profile import SlowRow, Task
from flowdap_adapter.report.runs import Run

MOST_OF_A_KIND = 3
LEAST_SECONDS = 0.2
"""A busy machine delays any task by less than this."""
LEAST_SHARE = 0.1
_RAY_ID = re.compile(r"\b([0-9a-f]{16})[0-9a-f]{32}\b")

Level = Literal["problem", "warning", "note", "good"]


class Step(msgspec.Struct):
    """Something to do next."""

    text: str
    command: str | None
    row: str | None = None


class Finding(msgspec.Struct):
    kind: str
    level: Level
    udf: str | None
    title: str
    detail: str
    steps: list[Step] = []


def matters(lost_seconds: float, run: Run) -> bool:
    """Whether the run would be noticeably shorter if one worker had not lost this time."""
    return lost_seconds >= max(LEAST_SECONDS, LEAST_SHARE * run.seconds)


def command_to_stop_on(row: SlowRow, udf: str, run: Run) -> str | None:
    if row.condition is None:
        return None
    program = shlex.quote(run.program) if run.program else "JOB"
    return f"flowdap run -b {_quoted(f'{udf} if {row.condition}')} {program}"


def task_name(task: Task, run: Run) -> str:
    worker, location = run.worker_name(task.worker), _RAY_ID.sub(r"\1…", task.location)
    return f"{location} ({worker})" if location else f"a task of {worker}"


def times(ratio: float) -> str:
    return f"{ratio:,.{int(ratio < 10)}f} times"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _quoted(word: str) -> str:
    """Conditions are full of single quotes, which `shlex` makes hard to read."""
    return (
        f'"{word}"' if word.isprintable() and set(word).isdisjoint('"$`\\!') else shlex.quote(word)
    )
