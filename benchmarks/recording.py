"""What `--record` adds to a debugged job whose UDF takes 10 µs, on each engine."""

import random
import statistics
import tempfile
import timeit
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import (
    JobFile,
    ask,
    cpu_seconds,
    debugged_job,
    on_one_core,
    print_table,
    spread,
)
from benchmarks.jobs import every_engine
from flowdap_adapter.recording import Recording, profile
from tests.support.gates import LIBRARY
from tests.support.ray import ISOLATED

JOB = JobFile("every_engine.py")
UDF_SECONDS = 10e-6
WORDS_IN_A_CACHE_LINE = 8


class Case(NamedTuple):
    title: str
    rows: int
    """In a turn. Short turns are likelier to find the machine at one speed."""
    rounds: int
    restarts: int
    """Each process has its own memory layout, which alone is worth a few percent. They go through
    the places that the UDF's frame can have in a cache line, since a timed gate's is longer."""


CONTROL = "the same twice"
CASES = {
    CONTROL: Case("`Pool.map`, with both jobs recorded", 3000, 24, 48),
    "pool": Case("`Pool.map`, chunks of 1,000", 3000, 24, 48),
    "workflow": Case("`Workflow`", 10_000, 16, 24),
    "bag": Case("Dask, `Bag.map`", 10_000, 12, 24),
    "frame": Case("Dask, `DataFrame.apply`", 10_000, 12, 32),
    "spark": Case("Spark, `@udf`", 30_000, 16, 8),
    "ray": Case("Ray Data, `map`", 20_000, 48, 8),
    "threads": Case("`ThreadPoolExecutor.map`", 2000, 48, 24),
    "small chunks": Case("`Pool.map`, chunks of 100", 3000, 24, 24),
    "wide rows": Case("`Workflow`, 60 rows a batch", 4000, 16, 48),
    "processes": Case("`ProcessPoolExecutor.map`, row by row", 300, 16, 72),
    "apart": Case("The same, with the worker on the other core", 300, 16, 24),
    "delayed": Case("Dask, `delayed`, row by row", 200, 16, 16),
}


class Job:
    def __init__(self, connection: Connection, coordinator: int) -> None:
        self._connection, self._coordinator = connection, coordinator
        self.results: set[int] = set()
        self.rows = 0

    def turn(self, rows: int) -> float:
        """The CPU time of the job's processes."""
        before = self._cpu_by_process()
        self.results.add(ask(self._connection, rows))
        self.rows += rows
        return sum(spent - before.get(pid, 0) for pid, spent in self._cpu_by_process().items())

    def coordinator_so_far(self) -> float:
        """It also works between turns."""
        return cpu_seconds(self._coordinator)

    def all_so_far(self) -> float:
        return sum(self._cpu_by_process().values()) + self.coordinator_so_far()

    def _cpu_by_process(self) -> dict[int, float]:
        spent = {}
        for each in psutil.Process(self._coordinator).children(recursive=True):
            with suppress(OSError):  # it has just ended
                spent[each.pid] = cpu_seconds(each.pid)
        return spent


class Sample(NamedTuple):
    """Of one pair of jobs."""

    turns: list[tuple[float, float]]
    """The seconds of the job that is not recorded, and of the one that is."""
    in_coordinator: float
    """The seconds that recording adds there."""
    start_up: float
    """The seconds that it has added, in all processes, by the end of the warm-up."""


@on_one_core()
def run(engines: Iterable[str] = CASES) -> None:
    samples = {each: [_sample(each, n) for n in range(CASES[each].restarts)] for each in engines}
    print_table(
        ("job", "µs a row", "median turn", "all turns", "and the coordinator"),
        (_row(CASES[engine], each) for engine, each in samples.items()),
    )
    if pool := samples.get("pool"):
        print(f"\nSeconds added to the pool's start: {spread([each.start_up for each in pool])}")


def _row(case: Case, samples: list[Sample]) -> list[str]:
    turn = statistics.median(statistics.median(base for base, _ in each.turns) for each in samples)
    added = sum(each.in_coordinator for each in samples) / _totals(samples)[0]
    return [
        case.title,
        f"{turn / case.rows * 1e6:.0f}",
        _with_interval(_median_ratio, samples),
        _with_interval(_total_ratio, samples),
        f"{_total_ratio(samples) + added:.3f}",
    ]


def _with_interval(ratio: Callable[[list[Sample]], float], samples: list[Sample]) -> str:
    """Whole pairs are resampled, since the turns of one share its luck."""
    resampled = [ratio(random.choices(samples, k=len(samples))) for _ in range(1000)]
    low, *_, high = statistics.quantiles(resampled, n=40)
    return f"{ratio(samples):.3f} ({low:.3f} to {high:.3f})"


def _median_ratio(samples: list[Sample]) -> float:
    return statistics.median(own / base for each in samples for base, own in each.turns)


def _total_ratio(samples: list[Sample]) -> float:
    """It is noisier, but has the costs that few turns pay."""
    base, own = _totals(samples)
    return own / base


def _totals(samples: list[Sample]) -> tuple[float, float]:
    base, own = zip(*(turn for each in samples for turn in each.turns), strict=True)
    return sum(base), sum(own)


def _sample(engine: str, restart: int) -> Sample:
    case = CASES[engine]
    udf = {"PASSES": _passes_for(UDF_SECONDS), "SHIFT": restart % WORDS_IN_A_CACHE_LINE}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        engine, keys = ("pool", {"record": other}) if engine == CONTROL else (engine, {})
        with _job(engine, udf, **keys) as base, _job(engine, udf, record=folder) as recorded:

            def take_turns(number: int) -> tuple[float, float]:
                jobs = [base, recorded][:: 1 if number % 2 else -1]
                seconds = {job: job.turn(case.rows) for job in jobs}
                return seconds[base], seconds[recorded]

            for number in count():
                take_turns(number)
                if number and Path(folder, profile.FILE).exists():
                    break
            start_up = recorded.all_so_far() - base.all_so_far()
            before = recorded.coordinator_so_far() - base.coordinator_so_far()
            turns = [take_turns(number) for number in range(case.rounds)]
            added = recorded.coordinator_so_far() - base.coordinator_so_far() - before
        tasks = profile.Profile.of(Recording.open(Path(folder))).tasks.values()
    assert len(base.results | recorded.results) == 1, "recording changed the output"
    assert sum(task.rows_in for task in tasks) >= recorded.rows, "rows went unrecorded"
    return Sample(turns, added, start_up)


def _passes_for(seconds: float) -> int:
    """Of the UDF's loop, at the machine's present speed."""
    took = timeit.repeat(partial(every_engine.score_number, 6), number=200, repeat=100)
    return round(every_engine.PASSES * seconds * 200 / statistics.median(took))


@contextmanager
def _job(engine: str, udf: dict[str, int], **keys: object) -> Iterator[Job]:
    env = {name: str(value) for name, value in udf.items()} | {"PYTHONPATH": LIBRARY}
    prefix = ISOLATED if engine == "ray" else ()
    with debugged_job(JOB, engine, prefix=prefix, env=env, **keys) as (connection, debugger):
        yield Job(connection, debugger.process.pid)
