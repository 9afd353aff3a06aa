"""Ray Data's methods, on its own rows and batches."""

import os
import re
import subprocess
import sys

import networkx
import pytest

from tests.support.dap import PATIENCE_SECONDS, Refused
from tests.support.debugger import Script
from tests.support.gates import LIBRARY
from tests.support.pages import Page
from tests.support.ray import ISOLATED

pytestmark = pytest.mark.xdist_group("ray-data")

EVERY_METHOD = """
    import functools, re

    def shift(row, by, *, times):
        return {"id": (row["id"] + by) * times}  # @shift

    def is_small(row, limit):
        return row["id"] < limit  # @is_small

    def twice(row):
        yield row  # @twice
        yield {"id": row["id"] + 1}

    def listed(row):
        return [row]  # @listed

    def halves(batch):
        yield batch.iloc[:1]  # @halves
        yield batch.iloc[1:]

    def parity(frame):
        return frame["id"] & 1  # @parity

    def total(group):
        return {"odd": group["odd"][:1], "total": [group["id"].sum()]}  # @total

    rows = (
        ray.data.range(4, override_num_blocks=1)
        .map(shift, fn_args=[1], fn_kwargs={"times": 2})
        .filter(functools.partial(is_small, limit=7))
        .flat_map(twice)
        .flat_map(listed)
        .map_batches(halves, batch_format="pandas", batch_size=None)
        .add_column("odd", parity)
        .groupby("odd", num_partitions=1)
        .map_groups(total)
    )
    rows.explain()
    done = rows.materialize()
    print(sorted(done.take_all(), key=str), done.schema())
    print([line.split(":")[0] for line in done.stats().splitlines() if line.startswith("Operator")])
    print(b"flowdap" in ray.cloudpickle.dumps([rows._logical_plan.dag, shift]))

    def fail(row):
        raise KeyError  # @fail

    try:
        done.limit(1).map(fail).take_all()
    except Exception as error:
        print(type(error).__name__, re.findall(r", in (.+)", str(error)))
"""
NAMES = ["shift", "is_small", "twice", "listed", "halves", "parity", "total"]


def test_every_method_stops_counts_and_changes_nothing(debugger, job):
    script = job(EVERY_METHOD)
    undebugged = subprocess.run(
        [*ISOLATED, sys.executable, script.path],
        env=os.environ | {"PYTHONPATH": LIBRARY},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE_SECONDS,
    )
    assert undebugged.returncode == 0, undebugged.stderr
    debugger.break_at(script, *NAMES, hitCondition="1")

    rows = {}
    for stop in debugger.run(script).each_stop():
        assert len(stop.names) == 1, stop.body
        name = stop.names[0]
        assert stop.line == script.line(name)
        assert {"partition", "task", "attempt"} < set(stop.values("Row"))
        rows[name] = stop["row"]
        if name == "shift":
            edges = debugger.request("flowdap/graph")["edges"]
            assert {"from": "halves", "to": "parity"} in edges

    assert list(rows) == [*NAMES, "fail"]
    assert (rows["shift"], rows["is_small"]) == ("{'id': 0}", "{'id': 2}")
    assert debugger.finish() == undebugged.stdout.strip()
    assert "MapBatches(total)" in undebugged.stdout
    nodes = {each["name"]: each for each in debugger.request("flowdap/graph")["nodes"]}
    counts = [(nodes[name]["rowsIn"], nodes[name]["rowsOut"]) for name in NAMES]
    assert counts == [(4, 4), (4, 3), (3, 6), (6, 6), (6, 6), (6, 6), (6, 2)]


def test_the_graph_goes_on_from_where_a_dataset_was_stored(debugger, job):
    script = job("""
        def stock(row):
            return row

        def turn(row):
            return row

        def apart(row):
            return row

        ray.data.range(1).materialize().map(apart).take_all()
        rows, _ = ray.data.range(2, override_num_blocks=1).map(stock).split_at_indices([1])
        for _ in range(4):
            rows = rows.map(turn).materialize()
        print(rows.take_all())
    """)
    assert debugger.run(script).finish() == "[{'id': 0}]"
    graph = networkx.DiGraph(
        (e["from"], e["to"]) for e in debugger.request("flowdap/graph")["edges"]
    )
    assert "stock" in networkx.ancestors(graph, "turn")
    assert not {"stock", "turn"} & networkx.ancestors(graph, "apart")
    assert graph.in_degree("turn") == 2  # however many rounds there are


def test_a_retry_has_the_row_as_it_came_and_a_skip_leaves_nothing(debugger, job):
    script = job("""
        def bump(row):
            row["id"] += 100
            return {"id": row["id"], "share": 6 // (row["id"] - 101)}

        def keep(row):
            return 1 / (row["id"] - 100)

        def spread(row):
            return [row] * (1 // (row["id"] - 102) + 1)

        def batched(batch):
            return {"id": [1 // (int(batch["id"][0]) - 103) * 0 + batch["id"][0]]}

        rows = ray.data.range(6, override_num_blocks=1).map(bump).filter(keep).flat_map(spread)
        rows = rows.map_batches(batched, batch_size=2)
        print([row["id"] for row in rows.take_all()])
    """)
    assert debugger.run(script).stop()["row['id']"] == "101"
    debugger.command("%retry")
    assert debugger.stop()["row['id']"] == "101"
    for following in "keep", "spread", "batched":
        debugger.command("%skip")
        assert debugger.stop().names == [following]
    with pytest.raises(Refused, match="batch of 2 rows"):
        debugger.command("%skip")
    debugger.command("%skip batch")
    assert debugger.finish() == "[104]"


def test_a_pause_outlasts_the_time_out_for_progress(debugger, job):
    script = job("""
        def linger(row):
            return row  # @linger

        rows = ray.data.range(1).map(linger)
        rows.context.execution_no_progress_timeout_s = 1e-9
        print(rows.take_all())
    """)
    debugger.break_at(script, "linger")
    assert debugger.run(script).stop().resume().finish() == "[{'id': 0}]"
    notices = [each for each in debugger.messages if "no_progress_timeout_s=-1" in str(each)]
    assert len(notices) == 1  # in the whole session


def test_a_class_stops_in_its_constructor_and_in_its_calls(debugger, job):
    script = job("""
        class Scale:
            def __init__(self, parts):
                self.factor = 10 // parts  # @construct

            def __call__(self, row, extra):
                return {"id": row["id"] * self.factor + extra}  # @scale

        class Split:
            def __call__(self, batch):
                yield {"id": batch["id"]}  # @split

        options = {"compute": ray.data.ActorPoolStrategy(size=1), "num_cpus": 0.25}
        rows = ray.data.range(3, override_num_blocks=1)
        rows = rows.map(Scale, fn_constructor_args=[0], fn_args=[1], **options)
        print([row["id"] for row in rows.map_batches(Split, **options).take_all()])
    """)
    debugger.break_at(script, ("scale", {"condition": "row['id'] == 2"}), "split")
    stop = debugger.run(script).stop()
    assert (stop.reason, stop.line) == ("exception", script.line("construct"))
    assert debugger.threads()[stop.thread].startswith("Scale.__init__")
    script.edit("10 // parts", "10 // (parts or 1)")
    debugger.command("%retry")

    stop = debugger.stop()
    assert (stop.line, stop["row"], stop["self.factor"]) == (
        script.line("scale"),
        "{'id': 2}",
        "10",
    )
    assert stop.values("Row")["attempt"] == "0"
    stop = stop.resume().stop()
    assert (stop.line, stop["len(row['id'])"]) == (script.line("split"), "3")
    assert stop.resume().finish() == "[1, 11, 21]"


def test_async_classes(debugger, job):
    script = job("""
        import asyncio

        class Fetch:
            async def __call__(self, row, top):
                await asyncio.sleep(0)
                return {"id": top // (row["id"] - 1)}  # @fetch

        class Repeat:
            async def __call__(self, row):
                await asyncio.sleep(0)  # @await
                yield row  # @yield
                yield row

        options = {"compute": ray.data.ActorPoolStrategy(size=1), "num_cpus": 0.25}
        rows = ray.data.range(3, override_num_blocks=1).map(Fetch, fn_args=[6], **options)
        print([row["id"] for row in rows.flat_map(Repeat, **options).take_all()])
    """)
    debugger.break_at(script, "await", condition="row['id'] == 6")
    stop = debugger.run(script).stop()
    assert (stop.reason, stop.line, stop["row"]) == ("exception", script.line("fetch"), "{'id': 1}")
    debugger.command("%skip")
    stop = debugger.stop().step()
    assert (stop.line, stop["row"]) == (script.line("yield"), "{'id': 6}")
    assert stop.resume().finish() == "[-6, -6, 6, 6]"


def test_a_class_on_groups(debugger, job):
    script = job("""
        class Size:
            def __call__(self, group, *, scale):
                return {"size": [len(group["key"]) * scale]}  # @size

        groups = ray.data.from_items([{"key": key} for key in "aab"], override_num_blocks=1)
        options = {"compute": ray.data.ActorPoolStrategy(size=1), "fn_kwargs": {"scale": 10}}
        print(groups.groupby("key", num_partitions=1).map_groups(Size, **options).take_all())
    """)
    debugger.break_in("Size", condition="row['key'][0] == 'b'")
    stop = debugger.run(script).stop()
    assert (stop.line, stop["len(row['key'])"]) == (script.line("size"), "1")
    assert stop.resume().finish() == "[{'size': 20}, {'size': 10}]"


def test_the_sample_s_walk_through(debugger, job, tmp_path):
    page = Page("sample_workflows/ray_readings.py")
    sample = Script(tmp_path / page.path.name, page.path.read_text())
    udf, condition = Page("docs/ray.md").first_breakpoint()
    debugger.run(job("")).finish()  # the sample finds this Ray
    debugger.reset()
    debugger.request("setExceptionBreakpoints", filters=["contract"])
    debugger.break_in(udf, condition=condition)
    stop = debugger.run(sample).stop()
    assert (stop.reason, stop[condition]) == ("function breakpoint", "True")
    debugger.break_in()
    stop = stop.resume().stop()
    assert (stop.names, stop["row['reading']"]) == (["to_celsius"], "'291.15 K'")
    info = debugger.request("exceptionInfo", threadId=stop.thread)
    assert "but returned None" in info["description"]

    fix = "".join(re.findall(r"^   (    .*\n)", page.text, re.M))
    sample.edit('    if unit == "C":', fix + '    if unit == "C":')
    debugger.command("%retry")
    assert debugger.finish().splitlines() == ["cellar  12.0", "lab     19.0", "roof    25.0"]
