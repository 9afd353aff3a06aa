"""Calls that failed, and runs that did not end well."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator

from flowdap.replay.folder import Entry
from flowdap.wording import counted
from flowdap_adapter.report.findings.finding import Finding, Step
from flowdap_adapter.report.runs import Run

_MOST_CAUSES = 5
_LONGEST_MESSAGE = 300


def ending(run: Run) -> Iterator[Finding]:
    if run.recording.is_partial:
        under_way = sum(task.is_open for task in run.tasks)
        detail = "It was killed, or is still going. The figures stop where the recording does"
        detail += f", with {counted(under_way, 'task')} under way." if under_way else "."
        yield Finding("partial", "problem", None, "This run is partial", detail)
    elif status := run.recording.status:
        title = f"The job ended with status {status}"
        if not any(udf.failures or udf.errors for udf in run.udfs.values()):
            yield Finding("status", "problem", None, title, "No UDF is recorded as failing.")


def failures(run: Run) -> Iterator[Finding]:
    """One for each cause, the commonest first."""
    causes = defaultdict(list)
    for udf in run.udfs.values():
        for failure in udf.failures:
            causes[udf.name, str(failure.get("error") or ""), _place(failure)].append(failure)
    ranked = sorted(causes.items(), key=lambda item: -len(item[1]))
    folder = shlex.quote(str(run.recording.folder))
    steps = [
        Step("Debug the failing rows", f"flowdap replay {folder}"),
        Step("Look for the cause", f"flowdap why {folder}"),
    ]
    for number, ((name, error, place), calls) in enumerate(ranked[:_MOST_CAUSES]):
        title = f"{counted(len(calls), 'call')} of {name} failed"
        is_death = all(call.get("action") == "died" for call in calls)
        title += (f" ({error})" if is_death else f" with {error}") if error else ""
        yield Finding(
            "failure", "problem", name, title, _account(calls, place), [] if number else steps
        )
    if rest := ranked[_MOST_CAUSES:]:
        calls_left = counted(sum(len(calls) for _, calls in rest), "more call")
        detail = f"For {counted(len(rest), 'other cause')}."
        step = Step("List them all", f"flowdap replay {folder} --show")
        yield Finding("failure", "problem", None, f"{calls_left} failed", detail, [step])
    for udf in run.udfs.values():
        if udf.errors and not udf.failures:
            title = f"{counted(udf.errors, 'call')} of {udf.name} raised an exception"
            yield Finding("failure", "problem", udf.name, title, "No row of these was recorded.")


def _place(failure: Entry) -> str:
    path, line = failure.get("path"), failure.get("line")
    return f"{os.path.basename(str(path))}:{line}" if path and line else ""


def _account(calls: list[Entry], place: str) -> str:
    actions = Counter(str(call.get("action")) for call in calls)
    message = str(calls[0].get("message") or "")
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "…"
    parts = [
        place and f"At {place}.",
        actions["skipped"] and f"flowdap skipped {counted(actions['skipped'], 'call')}.",
        actions["died"] and f"The worker died in {counted(actions['died'], 'call')}.",
        message and f"{'The first' if len(calls) > 1 else 'It'} said: {message}",
    ]
    return " ".join(str(part) for part in parts if part)
