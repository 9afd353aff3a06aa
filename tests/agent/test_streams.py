"""UDFs that draw from an iterator, and those that yield asynchronously."""

import pytest

from tests.support.dap import Refused

STREAM = """
from flowdap import udfs

def gate(function, **traits):
    return udfs.gated(function, udfs.declare(function, **traits))

def invert(n):
    return 12 // n  # @invert

def running_total(rows):
    total = 0
    for each in rows:
        total += each  # @add
        yield total

rows = map(gate(invert), {rows})
print(list(gate(running_total, iterates=True, draws=True)(rows)))  # @print
print("done")  # @done
"""


def test_row_is_the_item_that_was_drawn_last(debugger, launch):
    job = launch(STREAM.format(rows=[1, 2, 3]))
    debugger.break_at(job, ("add", {"condition": "row == 6"}), "done")
    stop = debugger.start().stop()
    assert stop.values("Row") == {"row": "6", "drawn": "2", "position": "1"}
    for command, reason in ("%retry", "emitted rows already"), ("%skip", "lose the rest"):
        with pytest.raises(Refused, match=reason):
            debugger.command(command)
    stop = stop.resume().stop()
    nodes = debugger.request("flowdap/graph")["nodes"]
    assert {(each["rowsIn"], each["rowsOut"]) for each in nodes} == {(3, 3)}
    assert stop.resume().finish() == 0
    assert debugger.output() == "[12, 18, 22]\ndone\n"


def test_a_failure_upstream_is_not_shown_again_in_the_udf_that_drew(debugger, launch):
    job = launch(STREAM.format(rows=[1, 0]))
    debugger.request("setExceptionBreakpoints", filters=["udf"])
    stop = debugger.start().stop()
    assert stop.line == job.line("invert")
    assert stop.resume().finish() == 1
    assert "flowdap" not in debugger.output("stderr")


def test_an_async_generator_has_a_row_and_can_be_retried(debugger, launch):
    job = launch("""
        import asyncio
        from flowdap import udfs

        async def twice(n):
            await asyncio.sleep(0)
            yield 6 // n  # @divide
            yield n

        async def main():
            gate = udfs.gated(twice, udfs.declare(twice, iterates=True))
            print([each for n in (2, 0) async for each in gate(n)])

        asyncio.run(main())
        """)
    stop = debugger.start().stop()
    assert (stop.line, stop["row"]) == (job.line("divide"), "0")
    stop["row = 1"]
    debugger.command("%retry")
    assert debugger.finish() == 0
    assert debugger.output() == "[3, 2, 6, 1]\n"
