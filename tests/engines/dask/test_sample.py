import re
from pathlib import Path

SAMPLE = Path(__file__).parents[3] / "sample_workflows" / "dask_refunds.py"


def test_the_walk_through_repairs_the_totals(debugger, script):
    source = SAMPLE.read_text()
    line, condition = re.search(r"-b 'dask_refunds.py:(\d+) if (.*)' ", source).groups()
    job = script(source)
    debugger.launch(job)
    breakpoints = [{"line": int(line), "condition": condition}]
    debugger.request("setBreakpoints", source={"path": str(job.path)}, breakpoints=breakpoints)
    stop = debugger.start().stop()
    assert stop["order.amount"].startswith("'($")

    job.edit("int(digits)", 'int(digits) * (-1 if text.startswith("(") else 1)')
    while stop:  # another thread may have parsed a refund already
        debugger.command("%retry")
        stop = debugger.next_stop()

    assert debugger.output().endswith("The totals match.\n")
