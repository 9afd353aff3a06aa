"""The `contract` filter, on an engine of a few lines. Each engine's rules have their own tests."""

import pytest

ENGINE = """
from flowdap import udfs
from flowdap.contracts import Broken, Contract

class Doubles(Contract):
    quick_test = "type(value) is float"

    def check(self, value, args, kwargs):
        if value is not None and type(value) is not float:
            return Broken("WrongType", "a double", type(value).__name__, "It becomes null.")

def run(function, rows, **traits):
    udf = udfs.declare(function, contract=Doubles(), arguments=udfs.ROW_ALONE, **traits)
    gate = udfs.gated(function, udf)
    print([list(gate(row)) if udf.iterates else gate(row) for row in rows])
"""

HALVE = """
import engine

def halve(n):
    half = n / 2
    if n % 2:
        return half
    return n // 2  # @whole

engine.run(halve, range(7))
"""


@pytest.fixture(autouse=True)
def engine(script):
    script(ENGINE, "site-packages/engine.py")


@pytest.fixture
def start(debugger, script, tmp_path):
    def write_and_start(source, **config):
        job = script(source)
        debugger.launch(job, env={"PYTHONPATH": str(tmp_path / "site-packages")}, **config).start()
        return job

    return write_and_start


def test_it_stops_once_at_the_return_and_then_counts(debugger, start):
    job = start(HALVE)
    stop = debugger.stop()
    assert (stop.reason, stop.line, stop["half"]) == ("exception", job.line("whole"), "0.0")
    assert stop.values("Locals")["(returned)"] == stop["returned"] == "0"
    info = debugger.request("exceptionInfo", threadId=stop.thread)
    assert info["exceptionId"] == "WrongType"
    assert info["description"] == "halve should return a double, but returned int. It becomes null."
    assert stop.resume().finish() == 0
    assert debugger.output() == "[0, 0.5, 1, 1.5, 2, 2.5, 3]\n"
    assert f"4 at job.py:{job.line('whole')}: halve should" in debugger.output("console")
    assert "Warning" not in debugger.output("console")


def test_a_function_of_two_udfs_takes_only_the_test_of_the_one_in_hand(debugger, start):
    job = start("""
        import engine

        class Loud(engine.Doubles):
            name: str
            quick_test = "print(contract.name) or type(value) is float"

        def same(n):
            return n  # @same

        for name, rows in ("first", [1.0]), ("second", [2.0, 3.0, 4]):
            udf = engine.udfs.declare(same, name=name, contract=Loud(name), arguments=("n",))
            print(*map(engine.udfs.gated(same, udf), rows))
    """)
    stop = debugger.stop()
    assert (stop.line, stop["returned"]) == (job.line("same"), "4")
    assert stop.resume().finish() == 0
    assert debugger.output().split().count("first") <= 2  # a gate's first call runs all probes


def test_a_fix_and_a_retry_leave_nothing_to_count(debugger, start):
    job = start(HALVE)
    debugger.stop()
    job.edit("n // 2", "half")
    debugger.command("%retry")
    assert debugger.finish() == 0
    assert debugger.output() == "[0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0]\n"
    assert "broke a contract" not in debugger.output("console")


def test_unattended_it_warns_once_and_changes_nothing(debugger, start):
    start(HALVE, onError="fail")
    assert debugger.finish() == 0
    assert debugger.output() == "[0, 0.5, 1, 1.5, 2, 2.5, 3]\n"
    assert debugger.output("console").count("Warning: job.py:") == 1
    assert "4 results broke a contract" in debugger.output("console")


def test_switched_off_it_says_nothing(debugger, start):
    start(HALVE)
    stop = debugger.stop()
    debugger.command("%return 0.25")
    stop = debugger.stop()
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    assert stop.resume().finish() == 0
    assert debugger.output() == "[0.25, 0.5, 1, 1.5, 2, 2.5, 3]\n"


BODIES = {
    "with": "with nullcontext():\n        return n  # @here",
    "with, a constant": "with nullcontext():\n        n += 1\n        return 1  # @here",
    "two withs": "with nullcontext():\n        with nullcontext():\n            return n  # @here",
    "after a with": "with nullcontext():\n        n += 1\n    return 1  # @here",
    "finally": "try:\n        return n + 1  # @here\n    finally:\n        print(end='')",
    "a loop": "for each in [n]:\n        return each  # @here",
    "two lines": "return (n +  # @here\n        1)",
    "recursion": "if n < 3:\n        return len([work(n + 1)])  # @here\n    return 'inner'",
    "its own `type`": "type = value = contract = 5\n    return type  # @here",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_the_top_frame_is_the_return(debugger, start, body):
    job = start(
        f"from contextlib import nullcontext\nimport engine\ndef work(n):\n    {body}\n"
        "engine.run(work, [2])"
    )
    stop = debugger.stop()
    assert (stop.line, stop["row"]) == (job.line("here"), "2")
    assert stop.resume().finish() == 0


def test_what_counts_is_what_a_decorator_gives_the_engine(debugger, start):
    job = start("""
        import engine, functools

        def as_float(function):
            return functools.wraps(function)(lambda n: float(function(n)) if n else function(n))

        @as_float
        def work(n):
            return n  # @here

        engine.run(work, [1, 0])
        """)
    stop = debugger.stop()
    assert (stop.line, stop["n"]) == (job.line("here"), "0")
    assert stop.resume().finish() == 0


def test_a_generator_stops_at_its_yield(debugger, start):
    job = start("""
        import engine

        def work(n):
            yield 0.5
            yield n  # @here

        engine.run(work, [3], iterates=True)
        """)
    stop = debugger.stop()
    assert (stop.line, stop["n"]) == (job.line("here"), "3")
    assert stop.resume().finish() == 0
    assert debugger.output() == "[[0.5, 3]]\n"
