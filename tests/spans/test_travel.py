"""States on their way: in full batches, from an owner that is held, and when something breaks."""

import pytest

from flowdap import luggage

JOB = """
import gates, multiprocessing, os, resource, signal
from flowdap import Workflow

def first(n):
    tokens = [str(n)] * WORDS
    pass  # in first
    return n  # @first

def between(n):
    pass  # in between
    return n

def last(n):
    return n  # @last

if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    rows = Workflow().source(range(ROWS)).map(first, workers=WORKERS).map(between)
    output = rows.filter(lambda n: n != -1).map(last).collect()
    print(sorted(output) == list(range(ROWS)))
"""


@pytest.fixture
def job(launch):
    def launch_with(transfer, *, rows, words, workers=1, first="pass", between="pass"):
        source = JOB.replace("pass  # in first", first).replace("pass  # in between", between)
        sizes = f"ROWS, WORDS, WORKERS = {rows}, {words}, {workers}"
        return launch(sizes + source, stateTransfer=transfer)

    return launch_with


def tokens_in(script):
    return f"at(first, tokens, line={script.line('first')})"


@pytest.mark.parametrize(
    ("transfer", "rows", "words"),
    [("embed", 20_000, 1), ("embed", 600, 3000), ("store", 600, 3000)],
)
def test_each_row_of_a_full_batch_has_its_own_state(debugger, job, transfer, rows, words):
    script = job(transfer, rows=rows, words=words, workers=2)
    condition = f"{tokens_in(script)} != [str(n)] * WORDS or n == ROWS - 1"
    debugger.break_at(script, "last", condition=condition)
    assert [int(stop["n"]) for stop in debugger.start().each_stop()] == [rows - 1]
    assert (debugger.output(), debugger.output("console")) == ("True\n", "")


def test_a_state_is_there_while_its_owner_is_in_the_middle_of_a_batch(debugger, job, gates):
    script = job("store", rows=500, words=100, first="n == 499 and gates.wait('seen')")
    debugger.break_at(script, "last", condition=f"{tokens_in(script)}[0] == '498'")
    stop = debugger.start().stop()
    assert stop["n"] == "498"
    gates.open("seen")
    assert stop.resume().finish() == 0
    assert debugger.output("console") == ""


def test_a_state_that_could_not_be_written_is_unknown(debugger, job):
    no_room = "resource.setrlimit(resource.RLIMIT_FSIZE, (100 if n == 1 else -1, -1))"
    script = job("store", rows=3, words=100, first=no_room)
    debugger.break_at(script, "last", condition=f"{tokens_in(script)} != ['0'] * WORDS")
    assert [stop["n"] for stop in debugger.start().each_stop()] == ["2"]
    assert debugger.output() == "True\n"
    assert "raised OSError" in debugger.output("console")
    assert "1 row had unknown state" in debugger.output("console")


@pytest.mark.parametrize("result", ["n", "bytes(30_000)"])
def test_a_dead_workers_row_is_found_among_states(debugger, job, result):
    death = f"return os.kill(os.getpid(), signal.SIGKILL) if n == 450 else {result}"
    script = job("embed", rows=500, words=100, between=death)
    debugger.request("setExceptionBreakpoints", filters=[])
    debugger.break_at(script, "last", condition=f"not {tokens_in(script)}")
    debugger.start().wait_for_output("Died: ", "console")
    assert "row = 450\n" in debugger.output("console")


NESTED = """
import glob, multiprocessing, os
from flowdap import Workflow

def shelves():
    return len(glob.glob(os.path.join(os.environ["FLOWDAP_RUN"], "states-*")))

def first(n):
    return n

def last(n):
    if n:
        outer_is_shelved.set()
        inner_is_over.wait()
    return n  # @last

def run(rows):
    Workflow().source(rows).map(first).map(last).collect()

def around_another_run():
    yield 1
    outer_is_shelved.wait()
    run([0])
    print(shelves())
    inner_is_over.set()

if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    outer_is_shelved, inner_is_over = multiprocessing.Event(), multiprocessing.Event()
    run(around_another_run)
    print(shelves())
"""


def test_a_run_that_ends_takes_its_own_states_off_the_disk(debugger, launch):
    debugger.break_at(launch(NESTED, stateTransfer="store"), "last", logMessage="{at(first, n)}")
    assert debugger.start().finish() == 0
    assert (debugger.output(), sorted(debugger.output("console").split())) == ("1\n0\n", ["0", "1"])


def go_on_to_the_next_row():
    luggage.inbound = {1: "next"}
    return "earlier"


class Overtaken:
    """A state that one of the user's threads is opening as the UDF's thread moves on."""

    def __reduce__(self):
        return go_on_to_the_next_row, ()


def test_a_late_reader_does_not_give_its_states_to_the_next_row(monkeypatch):
    monkeypatch.setattr(luggage, "inbound", luggage.sealed({1: Overtaken()}))
    assert [luggage.open_inbound() for _ in range(2)] == [{1: "earlier"}, {1: "next"}]
