"""Where the time went: to which UDF, to moving its rows, and to which rows."""

from collections.abc import Iterator

from flowdap.wording import counted
from flowdap_adapter.recording.profile import SlowRow
from flowdap_adapter.report.findings.finding import (
    LEAST_SECONDS,
    LEAST_SHARE,
    MOST_OF_A_KIND,
    Finding,
    Level,
    Step,
    command_to_stop_on,
    matters,
    times,
)
from flowdap_adapter.report.runs import Run, Udf
from flowdap_adapter.wording import duration

_TRANSFER_SHARE = 0.25
_SLOW_ROW_RATIO = 10


def costliest(run: Run) -> Iterator[Finding]:
    if not run.tasks:
        detail = "It holds no tasks. A job is timed when flowdap runs it with --record."
        yield Finding("untimed", "note", None, "This recording has no timings", detail)
        return
    busy = [udf for udf in run.udfs.values() if udf.tasks]
    timed = [udf for udf in busy if udf.is_timed]
    if not timed:
        udf = max(busy, key=lambda each: each.seconds)
        detail = (
            f"Its {counted(len(udf.tasks), 'task')} took {duration(udf.seconds)} in all. "
            "Timing was off, so that includes transfer, and any other UDF in the same tasks."
        )
        yield Finding("costliest", "note", udf.name, f"{udf.name} has the longest tasks", detail)
        return
    udf = max(timed, key=lambda each: each.compute)
    title = f"{udf.name} took {duration(udf.compute)}"
    if len(timed) > 1 and udf.compute:
        share = udf.compute / sum(each.compute for each in timed)
        part = f"{share:.0%}" if share < 0.995 else "nearly all"
        title = f"{udf.name} is the costliest UDF, with {part} of the time in your code"
    detail = (
        f"It spent {duration(udf.compute)} on {counted(udf.rows_in, 'row')}, over "
        f"{counted(len(udf.by_worker), 'worker')}: {duration(udf.compute / max(udf.rows_in, 1))} "
        "a row."
    )
    if udf.transfer:
        detail += f" Transfer added {duration(udf.transfer)}."
    if untimed := len(busy) - len(timed):
        detail += f" Timing was off for {counted(untimed, 'other UDF')}."
    yield Finding("costliest", "note", udf.name, title, detail)


def transfer(run: Run) -> Iterator[Finding]:
    """UDFs that share tasks share their transfer, so it is their sum that must matter."""
    bound = [udf for udf in run.udfs.values() if udf.transfer - udf.compute >= LEAST_SECONDS]
    if sum(udf.transfer for udf in bound) < _TRANSFER_SHARE * run.udf_seconds:
        return
    bound.sort(key=lambda udf: -udf.transfer)
    starting = [udf for udf in bound if _is_start_up(udf)]
    for udf in [each for each in bound if not _is_start_up(each)][:MOST_OF_A_KIND]:
        advice = "fewer columns" if udf.calls < udf.rows_in else "batches or smaller rows"
        yield _transfer(udf, "warning", f"Pass it {advice}, or look at what feeds it.")
    for udf in starting[:1]:  # the others would tell of the same start
        yield _transfer(udf, "note", "Most of that was in each worker's first task, its start-up.")


def slow_rows(run: Run) -> Iterator[Finding]:
    found = [(udf, rows) for udf in run.udfs.values() if (rows := _outliers(udf, run))]
    found.sort(key=lambda pair: -pair[1][0].seconds)
    for udf, rows in found[:MOST_OF_A_KIND]:
        noun = "row" if udf.calls >= udf.rows_in else "call"
        usual = _usual_seconds(udf, rows)
        title = f"{udf.name} has {counted(len(rows), f'slow {noun}')}"
        if len(rows) == len(udf.slowest) > 1:  # only so many are kept
            title = f"{udf.name} has at least {counted(len(rows), f'slow {noun}')}"
        detail = f"The other {noun}s took {duration(usual)} on average"
        detail += f", and the slowest {times(rows[0].seconds / usual)} that." if usual else "."
        steps = [
            Step(duration(row.seconds), command_to_stop_on(row, udf.name, run), row.preview)
            for row in rows[:MOST_OF_A_KIND]
        ]
        if any(step.command for step in steps):
            detail += " To stop on one, run its command with any arguments that the job takes."
        yield Finding("slow-rows", "warning", udf.name, title, detail, steps)


def _transfer(udf: Udf, level: Level, remark: str) -> Finding:
    detail = (
        f"It spent {duration(udf.transfer)} getting rows and handing them on, and "
        f"{duration(udf.compute)} in your code, so faster code would gain little. {remark}"
    )
    return Finding("transfer", level, udf.name, f"Transfer outweighs compute in {udf.name}", detail)


def _is_start_up(udf: Udf) -> bool:
    firsts = sum(own.tasks[0].transfer or 0.0 for own in udf.by_worker.values())
    later = len(udf.tasks) - len(udf.by_worker)
    usual = (udf.transfer - firsts) / later if later else udf.transfer
    return firsts - usual * len(udf.by_worker) > udf.transfer / 2


def _outliers(udf: Udf, run: Run) -> list[SlowRow]:
    """The most of its slowest rows that each far outlast the rest, if together they matter."""
    for count in range(min(len(udf.slowest), udf.calls - 1), 0, -1):
        rows = udf.slowest[:count]
        least = max(_SLOW_ROW_RATIO * _usual_seconds(udf, rows), LEAST_SHARE * rows[0].seconds)
        if rows[-1].seconds >= least:
            is_noise = rows[0].seconds < LEAST_SECONDS
            return rows if matters(sum(row.seconds for row in rows), run) and not is_noise else []
    return []


def _usual_seconds(udf: Udf, slow: list[SlowRow]) -> float:
    return max(udf.compute - sum(row.seconds for row in slow), 0.0) / (udf.calls - len(slow))
