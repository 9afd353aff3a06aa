"""Whole scripts, under fork, spawn and forkserver.

Workers share the job's output pipes, so `communicate` returns only once all of them have gone.
"""

import os
import signal
from collections.abc import Callable
from subprocess import Popen

import pytest

Launch = Callable[[str], Popen[str]]
not_forked = pytest.mark.parametrize("start_method", ["spawn", "forkserver"])

STUCK_JOB = """
    def stuck(row):
        os.write(1, b"stuck\\n")
        sum(range(10**15))  # never releases the GIL

    if __name__ == "__main__":
        Workflow().source(range(10**9)).map(stuck, workers=2).collect()
"""


def test_closures_and_the_scripts_own_classes(launch: Launch) -> None:
    job = launch("""
        import dataclasses, enum, typing

        class Side(enum.Enum):
            LEFT = 0
            RIGHT = 1

        @dataclasses.dataclass(frozen=True)
        class Key:
            word: str
            side: Side

            @dataclasses.dataclass
            class Inner:
                n: int

        def key_of(row):
            assert isinstance(row.inner, Key.Inner)
            return Key(row.word, Side(row.inner.n % 2))

        def adder(step):
            return lambda total, row: Key.Inner(total.n + step)

        if __name__ == "__main__":
            class Guarded(typing.NamedTuple):
                word: str
                inner: Key.Inner

            rows = Workflow().source(Guarded("abc"[n % 3], Key.Inner(n)) for n in range(60))
            totals = rows.map(lambda row: row).reduce_by(key_of, adder(2), Key.Inner(0), workers=2)
            expected = {Key(word, side): Key.Inner(20) for word in "abc" for side in Side}
            print(dict(totals.collect()) == expected)
    """)
    assert job.communicate() == ("True\n", "")


@not_forked
def test_workers_do_not_import_networkx(launch: Launch) -> None:
    job = launch("""
        imported = Workflow().source(["networkx"]).map(lambda name: name in sys.modules)
        if __name__ == "__main__":
            print(imported.collect())
    """)
    assert job.communicate() == ("[False]\n", "")


@not_forked
def test_an_unpicklable_udf(launch: Launch) -> None:
    job = launch("""
        if __name__ == "__main__":
            lock = threading.Lock()
            Workflow().source([1]).map(lambda row: lock.locked(), name="locked").collect()
    """)
    assert "operator 'locked' cannot be pickled for its workers" in job.communicate()[1]


@not_forked
def test_a_script_without_a_main_guard(launch: Launch) -> None:
    job = launch("""
        ballast = bytes(5_000_000)
        Workflow().source([1]).map(lambda row: len(ballast)).collect()
    """)
    assert "belong under `if __name__" in job.communicate()[1].splitlines()[-1]


def test_a_traceback_shows_the_scripts_line(launch: Launch) -> None:
    job = launch("""
        def invert(row):
            return 1 / row

        if __name__ == "__main__":
            Workflow().source([0]).map(invert).collect()
    """)
    _, errors = job.communicate()
    assert 'job.py", line 7, in invert\n    return 1 / row' in errors
    assert job.returncode == 1


def test_ctrl_c_ends_the_job_with_one_traceback(launch: Launch) -> None:
    job = _stuck(launch)
    os.killpg(job.pid, signal.SIGINT)
    _, errors = job.communicate()
    assert errors.count("Traceback") == 1
    assert errors.endswith("KeyboardInterrupt\n")


def test_workers_do_not_outlive_a_killed_driver(launch: Launch) -> None:
    job = _stuck(launch)
    job.kill()
    job.communicate()


def _stuck(launch: Launch) -> Popen[str]:
    job = launch(STUCK_JOB)
    assert job.stdout is not None
    assert [job.stdout.readline(), job.stdout.readline()] == ["stuck\n"] * 2
    return job
