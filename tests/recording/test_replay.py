"""In each job, `1 / 0` is reached only if the call's state has come back."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flowdap_adapter.recording import Recording, RecordingError, calls_of, write_test

JOBS = {
    "globals": """
        import os, threading
        PID, LOCK, SEEN = os.getpid(), threading.Lock, {}
        SEEN["a"] = 1
        def helper(row): return PID != os.getpid() and SEEN[row] and 1 / 0
        def udf(row): return helper(row)
        row = "a"
    """,
    "lambda": "udf, row = [lambda r: r.a, lambda r: r + 1 / 0, lambda r: r.b][1], 1",
    "closure": """
        def make(n):
            def down(row, step=n): return down(row - step) if row else n / 2 + 1 / 0
            return down
        udf, row = make(2), 4
    """,
    "partial": """
        from functools import partial
        def f(a, row, *, b): return a + b + row + 1 / 0
        udf, row = partial(f, 1, b=2), 3
    """,
    "object": """
        import collections, dataclasses, enum, threading, typing
        Pair = collections.namedtuple("Pair", "a b")
        class Kind(enum.Enum): A = 1
        @dataclasses.dataclass
        class Item:
            pair: Pair
            kind: Kind
            unit: typing.ClassVar[int] = 1
        class Base:
            def go(self, row): return row.kind is Kind.A and row.pair.a + self.n + 1 / 0
        class Op(Base):
            n = None
            def __call__(self, row):
                self.lock, self.file, self.n = threading.Lock(), open(__file__), 1
                with self.lock: return super().go(row)
        udf, row = Op(), Item(Pair(1, 2), Kind.A)
    """,
    "local class": """
        def main(n):
            class Op:
                def go(self, row): return n + row + 1 / 0
            return Op().go
        udf, row = main(1), 1
    """,
    "decorated": """
        import functools
        def doubled(f):
            @functools.wraps(f)
            def wrapper(row): return f(row * 2)
            return wrapper
        @doubled
        def udf(row): return row == 2 and 1 / 0
        row = 1
    """,
    "generator": "def udf(row):\n yield row\n yield 1 / 0\nrow = 1",
    "coroutine": "async def udf(row): return 1 / 0\nrow = 1",
    "huge global": "MODEL = bytes(20 << 20)\ndef udf(row): return MODEL[row] + 1 / 0\nrow = 1",
    "arrays": """
        import numpy
        def udf(row): return row.sum() == 20000 and 1 / 0
        row = numpy.ones((100, 200)).T
    """,
}


@pytest.mark.parametrize("kind", JOBS)
def test_fails_until_fixed(job, kind):
    job.record(JOBS[kind])
    before = job.replay()
    assert "still fails with ZeroDivisionError" in before.stdout
    assert before.returncode == 1
    job.edit("1 / 0", "1")
    after = job.replay()
    assert after.returncode == 0, after.stdout


def test_constants_are_todays_and_other_files_keep_their_state(job):
    (job.folder / "rates.py").write_text("import re\nTABLE = {}\nCODE = re.compile('x')\n")
    job.record("""
        import rates
        from rates import CODE
        SCALE = {"a": 0}
        def udf(row): return CODE.match(row).end() / SCALE[row]
        row = "a"
    """)
    job.edit("TABLE = {}", "raise SystemExit", "rates.py")
    job.edit("'x'", "'a'", "rates.py")
    assert "ZeroDivisionError" in job.replay().stdout
    job.edit('"a": 0', '"a": 1')
    assert job.replay().returncode == 0


def test_a_lambda_is_found_after_others_are_added(job):
    job.record(JOBS["lambda"])
    job.edit("udf, row =", "other = lambda: 0\nudf, row =")
    job.edit("1 / 0", "1")
    assert job.replay().returncode == 0


def test_an_engines_decorator_is_stripped(job):
    job.record("def udf(row): return 1 / row\nrow = 0")
    job.edit("def udf(row):", "from ray import absent\n@absent(1)\ndef udf(row: absent):")
    assert "ZeroDivisionError" in job.replay().stdout


def test_state_that_only_the_engine_could_rebuild_is_refused(job):
    job.record("""
        from concurrent.futures import ThreadPoolExecutor
        def build(): return ThreadPoolExecutor().submit(bytes, 20 << 20).result()
        MODEL = build()
        def udf(row): return MODEL[row] / 0
        row = 0
    """)
    assert "cannot be replayed: it needs MODEL" in job.replay().stdout


def test_replay_prints_no_data(job):
    job.record("udf, row = lambda row: int(row), 'private'")
    assert "private" not in job.replay().stdout


@pytest.mark.parametrize("row", ["{'a': '\"\"\"\\nraise SystemExit'}", "float('nan')"])
def test_a_written_test_fails_until_fixed(job, row):
    job.record(f"def udf(row): return 1 / 0\nrow = {row}")
    path = job.folder / "test_it.py"
    (call,) = calls_of(Recording.open(job.run))
    call.failure["udf"] = 'f"""\nraise SystemExit'
    for _ in range(2):
        assert write_test(path, [call]) == []
    shutil.rmtree(job.run)
    assert path.stat().st_mode & 0o777 == 0o600
    assert ("INPUT_" in path.read_text()) == ("nan" in row)
    command = "-m", "pytest", "-q", "-p", "no:hypothesispytest", path.name
    assert "ZeroDivisionError" in job.python(*command).stdout
    job.edit("1 / 0", "1")
    assert "1 passed" in job.python(*command).stdout
    job.edit("import os", "import os  # mine", path.name)
    with pytest.raises(RecordingError, match="not as flowdap wrote it"):
        write_test(path, [call])


def test_a_version_1_recording_still_replays():
    folder = Path(__file__).with_name("version_1")
    assert not Recording.open(folder / "run").is_partial
    command = [sys.executable, "-m", "flowdap.replay", "run"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "still fails with KeyError" in done.stdout


def test_a_package_is_imported_without_its_side_effects(job):
    (job.folder / "shop").mkdir()
    (job.folder / "shop/__init__.py").write_text("from . import rates\nfrom .rates import *\n")
    (job.folder / "shop/rates.py").write_text("def rate(row): return 1 / row\n")
    job.record("def udf(row):\n import shop\n return shop.rates.rate(1) + shop.rate(row)\nrow = 0")
    job.edit("def rate", "raise SystemExit\ndef rate", "shop/rates.py")
    assert "ZeroDivisionError" in job.replay().stdout


def test_a_call_that_changed_its_operator_does_not_reproduce(job):
    job.record("""
        class Op:
            def __init__(self): self.seen = set()
            def __call__(self, row):
                if row not in self.seen:
                    self.seen.add(row)
                    return 1 / 0
        udf, row = Op(), 1
    """)
    done = job.replay()
    assert ": does not reproduce" in done.stdout
    assert "0 of 1 recorded calls pass" in done.stdout
    assert done.returncode == 0
    write_test(job.folder / "test_it.py", calls_of(Recording.open(job.run)))
    assert (
        "1 skipped" in job.python("-m", "pytest", "-p", "no:hypothesispytest", "test_it.py").stdout
    )


def test_state_comes_back_without_the_users_hooks(job):
    job.record("""
        import collections
        class Hooked:
            __slots__ = ()
            def __getstate__(self): raise SystemExit
            __reduce__ = __setstate__ = __repr__ = __getstate__
        class Slots(Hooked): __slots__ = ("n", "unset")
        class Map(Hooked, collections.defaultdict): pass
        class Items(Hooked, list): pass
        class Queue(Hooked, collections.deque): pass
        class Text(Hooked, str): pass
        class Pair(Hooked, tuple): pass
        class Op:
            def __call__(self, row):
                if not row:
                    slots = Slots()
                    slots.n, slots_map = 1, Map(int, a=2)
                    slots_map["me"] = slots_map
                    row += [slots, slots_map, Items([3]), Queue([4], 1), Text("5"), Pair([6])]
                a, b, c, d, e, f = row
                found = a.n, b["me"]["a"], b["new"], c[0], d[0], d.maxlen, int(e), f[0]
                return found == (1, 2, 0, 3, 4, 1, 5, 6) and 1 / 0
        udf, row = Op(), []
    """)
    (failure,) = Recording.open(job.run).failures
    assert not failure["missing"]
    assert "raised" not in str(failure["frames"])
    assert "still fails with ZeroDivisionError" in job.replay().stdout
