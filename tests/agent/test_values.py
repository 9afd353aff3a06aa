import pytest

from tests.support.dap import Refused

JOB = """
    import threading
    from concurrent.futures import ThreadPoolExecutor

    class Endless:
        def __repr__(self):
            while True:
                pass

    class Blocked:
        def __repr__(self):
            threading.Event().wait()

    class Broken:
        def __repr__(self):
            raise SystemExit("no repr")  # @repr

    def work(n):
        value = {value}
        return n  # @stop

    print(ThreadPoolExecutor().submit(work, 1).result())
"""


@pytest.fixture
def stop_with(debugger, launch):
    def stop_with(value):
        debugger.break_at(launch(JOB.format(value=value)), "stop", "repr")
        return debugger.start().stop()

    return stop_with


@pytest.mark.parametrize("value", ["Endless()", "Blocked()", "Broken()", "'x' * 10**7"])
def test_an_awkward_value_gets_a_bounded_answer(debugger, stop_with, value):
    stop = stop_with(value)

    assert stop.values("Locals")["n"] == "1"
    assert len(stop.values("Locals")["value"]) < 10_000
    assert len(stop["value"]) < 200_000
    assert stop.resume().finish() == 0
    assert (debugger.output(), debugger.output("stderr")) == ("1\n", "")


def test_a_long_list_comes_in_pages(debugger, stop_with):
    value = stop_with("list(range(10**6))").evaluate("value")
    reference = value["variablesReference"]

    page = debugger.variables(reference, filter="indexed", start=999_998, count=5)
    unpaged = debugger.variables(reference)
    rest = debugger.variables(unpaged["more"]["variablesReference"])

    assert value["indexedVariables"] == 10**6
    assert [each["value"] for each in page.values()] == ["999998", "999999"]
    assert next(iter(rest.values()))["value"] == str(len(unpaged) - 1)


def test_the_console_cannot_end_the_worker(debugger, stop_with):
    stop = stop_with("None")

    with pytest.raises(Refused, match="SystemExit"):
        stop.evaluate("raise SystemExit")

    assert stop.resume().finish() == 0
