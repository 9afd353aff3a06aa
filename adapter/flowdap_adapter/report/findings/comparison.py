"""How a second run differs from the first."""

from collections.abc import Iterator, Sequence

from flowdap_adapter.report.findings.finding import (
    LEAST_SHARE,
    MOST_OF_A_KIND,
    Finding,
    duration,
    times,
)
from flowdap_adapter.report.runs import Run, Udf
from flowdap_adapter.wording import counted

_LEAST_SECONDS = 0.05
_TROUBLES = {
    "failure": "failures",
    "skew": "skew",
    "straggler": "a straggler",
    "transfer": "more transfer than compute",
    "slow-rows": "slow rows",
}


def compare(first: Run, second: Run, findings: Sequence[Sequence[Finding]]) -> list[Finding]:
    """`findings` are those of each run."""
    if not (first.tasks and second.tasks):
        return list(_troubles(first, second, findings))
    return [_overall(first, second), *_udfs(first, second), *_troubles(first, second, findings)]


def _overall(first: Run, second: Run) -> Finding:
    detail = (
        f"From the first task to the last, {first.label} took {duration(first.seconds)} on "
        f"{counted(len(first.workers), 'worker')}, and {second.label} took "
        f"{duration(second.seconds)} on {len(second.workers):,}."
    )
    if first.recording.is_partial or second.recording.is_partial:
        return Finding("change", "note", None, "A partial run's time is not its whole time", detail)
    if not _differ(first.seconds, second.seconds):
        return Finding("change", "note", None, "The two runs took about as long", detail)
    return _change(None, second.label, first.seconds, second.seconds, detail)


def _udfs(first: Run, second: Run) -> Iterator[Finding]:
    pairs = [
        (before, after)
        for name, before in first.udfs.items()
        if (after := second.udfs.get(name)) and before.is_timed and after.is_timed
    ]
    pairs.sort(key=lambda pair: -abs(pair[0].compute - pair[1].compute))
    total = max(sum(udf.compute for udf in run.udfs.values()) for run in (first, second))
    for before, after in pairs[:MOST_OF_A_KIND]:
        counts = abs(before.compute - after.compute) >= LEAST_SHARE / 2 * total
        if counts and _differ(before.compute, after.compute):
            detail = f"It took {_cost(before)} in {first.label}, and {_cost(after)} in "
            detail += f"{second.label}."
            subject = f"In {second.label}, {after.name}"
            yield _change(after.name, subject, before.compute, after.compute, detail)
    for run, other in (first, second), (second, first):
        own = [udf for udf in run.udfs.values() if udf.tasks and udf.name not in other.udfs]
        for udf in sorted(own, key=lambda each: -each.seconds)[:MOST_OF_A_KIND]:
            title = f"{udf.name} is only in {run.label}"
            detail = f"Its tasks took {duration(udf.seconds)} there."
            yield Finding("change", "note", udf.name, title, detail)


def _troubles(first: Run, second: Run, findings: Sequence[Sequence[Finding]]) -> Iterator[Finding]:
    before, after = ({(each.kind, each.udf): each for each in found} for found in findings)
    for kind, udf in before | after:
        if kind not in _TROUBLES or udf not in first.udfs or udf not in second.udfs:
            continue
        if (kind, udf) not in after:
            title = f"{udf} had {_TROUBLES[kind]} in {first.label}, and not in {second.label}"
            yield Finding("change", "good", udf, title, "")
        elif (kind, udf) not in before:
            title = f"{udf} has {_TROUBLES[kind]} in {second.label}, and not in {first.label}"
            yield Finding("change", after[kind, udf].level, udf, title, "")


def _differ(before: float, after: float) -> bool:
    least = max(_LEAST_SECONDS, LEAST_SHARE * max(before, after))
    return min(before, after) > 0 and abs(before - after) >= least


def _change(udf: str | None, subject: str, before: float, after: float, detail: str) -> Finding:
    if after < before:
        return Finding(
            "change", "good", udf, f"{subject} is {times(before / after)} as fast", detail
        )
    title = f"{subject} takes {times(after / before)} as long"
    return Finding("change", "warning", udf, title, detail)


def _cost(udf: Udf) -> str:
    return f"{duration(udf.compute)} for {counted(udf.rows_in, 'row')}"
