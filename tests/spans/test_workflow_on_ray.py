"""States ride on rows between Ray's actors, or wait upstream, as they do between processes."""

import pytest

from tests.spans.test_workflow import JOB
from tests.support.gates import LIBRARY
from tests.support.ray import ISOLATED
from tests.support.requirements import require


@pytest.mark.parametrize(
    ("transfer", "shown"), [("embed", "embedded"), ("store", "stored upstream")]
)
def test_terms_follow_and_the_graph(new_debugger, script, transfer, shown):
    require("ray")
    job = script(JOB.replace("collect()", "collect(executor='ray')"))
    debugger = new_debugger(prefix=ISOLATED)
    debugger.launch(job, env={"PYTHONPATH": LIBRARY}, stateTransfer=transfer)
    term = f"at(search, tokens, line={job.line('clear')})"
    grown = f"ever(search, radius > 3, line={job.line('grow')})"
    debugger.break_at(job, "between", condition=f"{grown} and {term}[-1:] == [n]")

    stop = debugger.start().stop()
    assert (stop["row"], stop.values("Upstream")[term]) == ("6", "[6]")
    assert f"{term} {shown} 0" in " ".join(debugger.command("%graph").split())
    assert debugger.command("%follow") == "Following the row into tag."
    stop = debugger.stop()
    assert (stop.line, stop["row"]) == (job.line("enter"), "106")

    assert stop.resume().finish() == 0
    assert (debugger.output(), debugger.output("console")) == ("8\ndone\n", "")
    nodes = debugger.request("flowdap/graph")["nodes"]
    rows = {each["name"]: each["rowsIn"] for each in nodes if each["udf"]}
    assert rows == {"other": 0, "search": 8, "between": 8, "tag": 8}
