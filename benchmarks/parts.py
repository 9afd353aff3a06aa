"""A profile of the jobs of `overhead`, as flowdap's parts are switched on one by one."""

import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks.harness import (
    JobFile,
    ask,
    debugged_job,
    on_one_core,
    plain_job,
    print_table,
    spread,
)
from benchmarks.overhead import JOB, ON_LOCAL, ON_ROW, ROWS, TINY


class Case(NamedTuple):
    job: JobFile
    rows: int
    rounds: int
    restarts: int
    baseline: tuple[str, ...] = ()
    throughout: str | None = None
    """A condition that every variant has."""


CASES = {
    "a UDF of 10 µs": Case(JOB, ROWS, rounds=8, restarts=16),
    "on a local, against that `if` written by hand": Case(
        JOB, ROWS, rounds=8, restarts=16, baseline=("score_with_if",), throughout=ON_LOCAL
    ),
    "a Workflow's UDF of 0.5 µs": Case(TINY, 200_000, rounds=3, restarts=4),
}
# What is switched off, and the condition.
PARTS = {
    "the agent, with no gate": ("no gate", None),
    "and the gate's loop": ("no checks", None),
    "and its checks of the row": ("", None),
    "and a condition on the row": ("", ON_ROW),
}


@on_one_core()
def run() -> None:
    print_table(("CPU time against plain", *PARTS), [_row(*each) for each in CASES.items()])


def _row(title: str, case: Case) -> list[str]:
    ratios = defaultdict(list)
    for _ in range(case.restarts):
        for part, ratio in _turns(case):
            ratios[part].append(ratio)
    return [title, *(spread(ratios[part], 3) if ratios[part] else "" for part in PARTS)]


def _turns(case: Case) -> Iterator[tuple[str, float]]:
    with ExitStack() as stack:
        jobs = {"plain": stack.enter_context(plain_job(case.job, *case.baseline))}
        for part, (off, condition) in PARTS.items():
            if not (condition and case.throughout):
                jobs[part], debugger = stack.enter_context(
                    debugged_job(case.job, env={"SWITCH_OFF": off})
                )
                if condition := condition or case.throughout:
                    debugger.break_at(case.job, "loop", condition=condition)
        for turn in range(-1, case.rounds):  # the first pays for start-up
            order = random.sample(list(jobs), len(jobs))
            answers = {name: ask(jobs[name], case.rows) for name in order}
            base, expected = answers.pop("plain")
            for part, (seconds, scores) in answers.items():
                assert scores == expected, f"{part} changed the output"
                if turn >= 0:
                    yield part, seconds / base
