import psutil
import pytest

from tests.support.dap import Refused
from tests.support.gates import eventually

JOB = """
    from concurrent.futures import ThreadPoolExecutor

    def measure(word):
        moods = {"😀 happy": 1}
        return len(word)  # @return

    with ThreadPoolExecutor(1) as pool:
        print(list(pool.map(measure, ["a", "bb", "ccc"])))
"""


@pytest.fixture
def stop(debugger, script):
    job = script(JOB)
    debugger.launch(job).break_at(job, "return", condition="word != 'a'")
    return debugger.start().stop()


def test_completions_count_utf16_units(debugger, stop):
    def complete(text, **place):
        place = {"column": len(text.encode("utf-16-le")) // 2 + 1} | place
        targets = debugger.request("completions", text=text, **place)["targets"]
        return [(each["label"], each["start"], each["length"]) for each in targets]

    assert complete("word.upp") == [("upper", 6, 3)]
    assert complete("'😀' + moo") == [("moods", 8, 3)]
    assert complete("moo + 1", column=4) == complete("moo", column=99) == [("moods", 1, 3)]
    assert complete("1\r\n(moo", line=2, column=5) == [("moods", 2, 3)]
    assert complete("%wor") == [("%workers", 1, 4)]
    ((_, start, length),) = complete("moods['😀 h")
    assert (start, length) in [(7, 5), (8, 4)]  # with or without the quote


def test_nothing_completes_while_the_job_runs(debugger, script):
    debugger.launch(script(""))
    assert debugger.request("completions", text="pri", column=4) == {"targets": []}


def test_workers_and_help(debugger, stop):
    (worker,) = (line for line in debugger.command("%workers").splitlines() if "worker 1" in line)
    assert worker.split()[-3:] == ["stopped", "measure", "1"]
    assert "%workers" in debugger.command(" %help ")
    with pytest.raises(Refused, match="no command %nope"):
        debugger.command("%nope")


def test_handles_of_an_earlier_stop_are_refused(debugger, stop):
    reference = stop.scopes()["Locals"]
    later = stop.resume().stop()
    assert later.values("Locals")["word"] == "'ccc'"
    for stale in (
        stop.scopes,
        lambda: stop["word"],
        lambda: debugger.variables(reference),
        lambda: debugger.request("setVariable", variablesReference=reference, name="w", value="1"),
    ):
        with pytest.raises(Refused, match="earlier stop"):
            stale()


def test_a_stack_that_comes_after_the_stop_was_left_is_withheld(debugger, stop):
    process = psutil.Process(int(stop["__import__('os').getpid()"]))
    process.suspend()
    eventually(lambda: process.status() == psutil.STATUS_STOPPED)
    asked = debugger.send("stackTrace", threadId=stop.thread)
    debugger.request("next", threadId=stop.thread)
    process.resume()
    with pytest.raises(Refused, match="cancelled"):
        debugger.response(asked)


def test_an_endless_evaluation_can_be_cancelled(debugger, stop):
    seq = debugger.send("evaluate", expression="while True: pass", frameId=stop.frames[0]["id"])
    debugger.request("cancel", requestId=seq)
    with pytest.raises(Refused, match=r"^cancelled$"):
        debugger.response(seq)
    assert stop["word"] == "'bb'"
