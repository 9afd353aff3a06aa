import json
from pathlib import Path

import msgspec
import pytest

from flowdap_adapter.dap.arguments import Attach
from flowdap_adapter.launch.config import LaunchConfig
from tests.support.dap import Refused

JOB = """
    import threading
    from concurrent.futures import ThreadPoolExecutor

    meeting = threading.Barrier(2)

    def total(batch):
        meeting.wait()
        first = batch[0]
        meeting.wait()  # @second
        return len(batch)

    batches = [[{"n": n} for n in range(size)] for size in (1, 150)]
    with ThreadPoolExecutor(2) as pool:
        print(list(pool.map(total, batches)))
"""


@pytest.fixture
def stop(debugger, script):
    job = script(JOB)
    debugger.launch(job).break_at(job, "second", condition="len(batch) > 1")
    return debugger.start().stop()


def test_workers_name_the_stopped_one(debugger, stop):
    found = debugger.request("flowdap/workers")
    assert found["stop"] == {"thread": debugger.threads()[stop.thread], "reason": "breakpoint"}
    assert [each["udf"] for each in found["workers"]] == ["total", "total"]
    states = {each["threadId"]: each["state"] for each in found["workers"]}
    assert states.pop(stop.thread) == "stopped"
    assert list(states.values()) == ["paused"]


def test_selecting_a_worker_announces_it_and_keeps_the_stop(debugger, stop):
    workers = debugger.request("flowdap/workers")["workers"]
    (other,) = (each["threadId"] for each in workers if each["threadId"] != stop.thread)
    for thread, reason in (other, "pause"), (stop.thread, "breakpoint"):
        debugger.request("flowdap/select", threadId=thread)
        selected = debugger.stop()
        assert (selected.thread, selected.reason) == (thread, reason)
    assert stop["len(batch)"] == "150"
    assert stop.resume().finish() == 0


def test_a_table_comes_in_pages(debugger, stop):
    reference = stop.evaluate("row")["variablesReference"]
    assert len(debugger.request("flowdap/table", variablesReference=reference)["rows"]) == 100
    last = debugger.request("flowdap/table", variablesReference=reference, start=148)
    assert (last["rowCount"], last["columns"], last["rows"]) == (150, ["n"], [["148"], ["149"]])


def test_what_is_no_table_is_refused(debugger, stop):
    for reference, reason in (
        (stop.evaluate("first")["variablesReference"], "This dict is not a batch"),
        (stop.scopes()["Locals"], "a scope"),
        (10**6, "never existed"),
    ):
        with pytest.raises(Refused, match=reason):
            debugger.request("flowdap/table", variablesReference=reference)


def test_the_extension_offers_only_keys_that_the_adapter_has():
    manifest = json.loads((Path(__file__).parents[2] / "vscode-extension/package.json").read_text())
    (debugger,) = manifest["contributes"]["debuggers"]
    offered = debugger["configurationAttributes"]["launch"]["properties"]
    assert offered.keys() <= {each.encode_name for each in msgspec.structs.fields(LaunchConfig)}
    defaults = {key: each["default"] for key, each in offered.items() if "default" in each}
    assert msgspec.convert(defaults, LaunchConfig).console == "internalConsole"
    offered = debugger["configurationAttributes"]["attach"]["properties"]
    assert offered.keys() == {each.encode_name for each in msgspec.structs.fields(Attach)}
