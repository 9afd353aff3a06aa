"""Small turns of phrase that messages share."""

from collections.abc import Sequence


def waits_for_attach(thread: str, why: str, job: str) -> str:
    return f"{thread} has stopped on {why}, and the job waits. To look: flowdap attach {job}"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def duration(seconds: float) -> str:
    for unit, size, least in ("h", 3600, 7200), ("min", 60, 120), ("s", 1, 1), ("ms", 1e-3, 1e-3):
        if seconds >= least:
            return f"{_rounded(seconds / size)} {unit}"
    return f"{_rounded(seconds * 1e6)} µs"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
