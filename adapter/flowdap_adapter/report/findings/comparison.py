"""How a second run differs from the first."""

from collections.abc import Iterator, Sequence

from flowdap.wording import counted
from flowdap_adapter.report.findings.finding import (
    LEAST_SHARE,
    MOST_OF_A_KIND,
    Finding,
    times,
)
from flowdap_adapter.report.runs import Run, Udf
from flowdap_adapter.wording import duration

_LEAST_SECONDS = 0.05
_TROUBLES = {
    "failure": "failures",
    "skew": "skew",
    "straggler": "a straggler",
    "transfer": "more transfer than compute",
    "slow-rows": "slow rows",
}


def compare(first: Run, second: Run, findings: Sequence[Sequence[Finding]]) -> list[Finding]:
    """The runs are called A and B. `findings` are those of each."""
    times_taken = (
        [_overall(first, second), *_udfs(first, second)] if first.tasks and second.tasks else []
    )
    return [*times_taken, *_troubles(first, second, findings)]


def _overall(first: Run, second: Run) -> Finding:
    detail = (
        f"From the first task to the last, A ({first.label}) took {duration(first.seconds)} on "
        f"{counted(len(first.workers), 'worker')}, and B ({second.label}) took "
        f"{duration(second.seconds)} on {len(second.workers):,}."
    )
    if first.recording.is_partial or second.recording.is_partial:
        return Finding("change", "note", None, "A partial run's time is not its whole time", detail)
    if not _differ(first.seconds, second.seconds):
        return Finding("change", "note", None, "The two runs took about as long", detail)
    return _change(None, "Run B", first.seconds, second.seconds, detail)


def _udfs(first: Run, second: Run) -> Iterator[Finding]:
    pairs = [
        (before, after)
        for name, before in first.udfs.items()
        if (after := second.udfs.get(name)) and before.is_timed and after.is_timed
    ]
    pairs.sort(key=lambda pair: -abs(pair[0].compute - pair[1].compute))
    total = max(sum(udf.compute for udf in run.udfs.values()) for run in (first, second))
    for before, after in pairs[:MOST_OF_A_KIND]:
        counts = abs(before.compute - after.compute) >= LEAST_SHARE * total
        if counts and _differ(before.compute, after.compute):
            detail = f"It took {_cost(before)} in A, and {_cost(after)} in B."
            yield _change(after.name, f"In B, {after.name}", before.compute, after.compute, detail)
    for letter, run, other in ("A", first, second), ("B", second, first):
        own = [udf for udf in run.udfs.values() if udf.tasks and udf.name not in other.udfs]
        for udf in sorted(own, key=lambda each: -each.seconds)[:MOST_OF_A_KIND]:
            if udf.seconds >= LEAST_SHARE * run.udf_seconds:
                detail = f"Its tasks took {duration(udf.seconds)} there."
                yield Finding("change", "note", udf.name, f"{udf.name} is only in {letter}", detail)


def _troubles(first: Run, second: Run, findings: Sequence[Sequence[Finding]]) -> Iterator[Finding]:
    def can_tell(kind: str, udf: str | None) -> bool:
        """Of a UDF that one run never reached, nothing can be said to have changed."""
        both = [run.udfs.get(udf or "") for run in (first, second)]
        return all(each and (each.tasks or each.failures) for each in both) and kind in _TROUBLES

    before, after = (
        [f"{_TROUBLES[each.kind]} in {each.udf}" for each in found if can_tell(each.kind, each.udf)]
        for found in findings
    )
    if gone := [each for each in dict.fromkeys(before) if each not in after]:
        yield Finding("change", "good", None, f"Gone in B: {', '.join(gone)}", "")
    if new := [each for each in dict.fromkeys(after) if each not in before]:
        yield Finding("change", "warning", None, f"New in B: {', '.join(new)}", "")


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
