import re

from tests.support.pages import Page

SAMPLE = Page("sample_workflows/dask_refunds.py")


def test_the_walk_through_repairs_the_totals(debugger, script):
    line, condition = SAMPLE.first_breakpoint()
    (sign,) = re.findall(r"multiply\s+by `(.*?)`", SAMPLE.text)
    job = script(SAMPLE.path.read_text())
    debugger.launch(job)
    breakpoints = [{"line": int(line), "condition": condition}]
    debugger.request("setBreakpoints", source={"path": str(job.path)}, breakpoints=breakpoints)
    stop = debugger.start().stop()
    assert stop["order.amount"].startswith("'($")

    job.edit("int(digits)", f"int(digits) * ({sign})")
    while stop:  # another thread may have parsed a refund already
        debugger.command("%retry")
        stop = debugger.next_stop()

    assert debugger.output().endswith("The totals match.\n")
