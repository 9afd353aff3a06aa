"""A long-lived Dask cluster on another machine, which serves one job after another."""

import itertools
import subprocess
import sys
import textwrap

import pytest

from tests.clusters.machines import FAR, HOME_BY_SECOND_CABLE
from tests.support.debugger import Script
from tests.support.gates import LIBRARY, eventually
from tests.support.requirements import require

pytestmark = pytest.mark.xdist_group("dask-cluster")

SCHEDULER = f"tcp://{FAR}:8786"
CONNECT = f"import distributed\nclient = distributed.Client({SCHEDULER!r})\n"
NEIGHBOUR = f"""
import sys
{CONNECT}
for line in sys.stdin:
    print(eval(line), flush=True)
"""
LARGEST_TASK = (
    "client.run_on_scheduler(lambda dask_scheduler: max("
    "len(distributed.protocol.pickle.dumps(e.run_spec)) for e in dask_scheduler.tasks.values()))"
)

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def neighbour(machines):
    """Another client, with no debugger. It evaluates what it is given."""
    require("distributed")
    dask = sys.executable, "-m", "dask"
    alone = "--host", FAR, "--no-dashboard"
    machines.start(machines.far, *dask, "scheduler", *alone)
    machines.start(machines.far, *dask, "worker", SCHEDULER, *alone, "--no-nanny", "--nthreads=3")
    client = machines.start(machines.far, sys.executable, "-c", NEIGHBOUR)

    def evaluate(expression):
        print(expression, file=client.stdin, flush=True)
        return client.stdout.readline().strip()

    assert evaluate("client.wait_for_workers(1)") == "None", machines.log
    return evaluate


@pytest.fixture
def launch(machines, neighbour, new_debugger, script):
    def write_and_launch(source, name="job.py", **config):
        debugger = new_debugger(prefix=machines.home.prefix)
        job = script(CONNECT + textwrap.dedent(source), name)
        keys = {"listen": HOME_BY_SECOND_CABLE, "env": {"PYTHONPATH": LIBRARY}} | config
        return debugger.launch(job, **keys), job

    return write_and_launch


@pytest.fixture
def module(machines, script):
    """One that the cluster has a copy of, under a name that no other test has used."""

    def write(source, folder=""):
        written = script(source, f"module_{next(_numbers)}.py")
        machines.deploy(written, folder + written.path.name)
        return written, written.path.stem

    return write


def test_out_of_reach_the_cluster_waits_once_and_runs_undebugged(launch, machines):
    with machines.cut():
        debugger, job = launch("""
            def double(n):
                return n * 2  # @double

            print([client.submit(double, n).result() for n in range(3)])
        """)
        debugger.break_at(job, "double")
        assert debugger.start().finish() == 0

    assert debugger.output() == "[0, 2, 4]\n"
    assert f"No worker of the Dask cluster at {SCHEDULER}" in debugger.output("console")
    assert machines.log.count("cannot reach port") == 1


def test_a_script_is_debugged_where_neither_it_nor_flowdap_is(launch):
    debugger, job = launch(
        """
        import dask.bag, dask.dataframe, os, pandas, socket

        def share(n):
            whole = 12  # @whole
            return whole // n  # @divide

        def plus_one(part):
            return part + 1  # @part

        print(dask.bag.from_sequence([4, 0, None, 3], npartitions=1).map(share).compute())
        frame = dask.dataframe.from_pandas(pandas.DataFrame({"n": [1, 2]}), npartitions=1)
        print(frame.map_partitions(plus_one).n.sum().compute())
        """,
        listen="0.0.0.0",
    )
    debugger.break_at(job, ("whole", {"condition": "row == 4"}), "part")

    stop = debugger.start().stop()
    assert (stop.names, stop.frames[0]["source"]["path"]) == (["share"], str(job.path))
    assert stop[f"socket.gethostname(), os.path.exists({str(job.path)!r})"] == "('far', False)"
    stop = stop.step()
    assert (stop.line, stop["whole"]) == (job.line("divide"), "12")
    stop = stop.resume().stop()
    assert (stop.reason, stop["row"]) == ("exception", "0")
    job.edit("whole // n", "whole // (n + 1)")
    debugger.command("%retry")
    assert debugger.stop()["row"] == "None"
    debugger.command("%skip")
    stop = debugger.stop()
    assert stop["list(part.n)"] == "[1, 2]"

    assert stop.resume().finish() == 0
    assert debugger.output() == "[3, 12, None, 3]\n5\n"
    assert "not debugged" not in debugger.output("console")


def test_another_clients_calls_neither_stop_nor_get_the_edit(launch, module, neighbour):
    prices, name = module("""
        RATE = 2

        def taxed(n):
            return n * RATE  # @taxed

        def price(n):
            return taxed(n) + 1
    """)
    theirs = f"client.submit(__import__({name!r}).price, 10, pure=False).result()"
    assert neighbour(theirs) == "21"
    source = f"""
        from {name} import price
        for n in range(3):
            print(client.submit(price, n, pure=False).result())
    """
    debugger, _ = launch(source)
    debugger.break_at(prices, "taxed")
    original = prices.path.read_text()

    stop = debugger.start().stop()
    assert stop.frames[0]["source"]["path"] == str(prices.path)
    assert neighbour(theirs) == "21"
    assert 1000 < int(neighbour(LARGEST_TASK)) < 6000

    prices.edit("RATE = 2", "RATE = 3")
    with pytest.raises(Exception, match=f"{name}.RATE also serves other jobs"):
        debugger.command("%reload")
    prices.edit("RATE = 3", "RATE = 2\nFEE = 100")
    prices.edit("n * RATE", "n * RATE + FEE")
    debugger.command("%retry")
    stop = debugger.stop()
    assert (stop.names, stop.line) == (["taxed", "price"], prices.line("taxed"))
    assert neighbour(theirs) == "21"
    debugger.break_at(prices)
    assert stop.resume().finish() == 0
    assert debugger.output().split() == ["101", "103", "105"]

    left = (
        "lambda: (hasattr(m := __import__({!r}), 'FEE'), vars(m.taxed), m.taxed.__code__.co_name)"
    )
    looking = f"client.submit({left.format(name)}, pure=False).result()"
    eventually(lambda: neighbour(looking) == "(False, {}, 'taxed')")

    later, _ = launch(source, "later.py")
    assert later.start().finish() == 0
    assert "is not the text that you have" in later.output("console")

    Script(prices.path, original)
    later, _ = launch(source, "later.py")
    later.break_at(prices, "taxed", condition="n == 2")
    assert [each["n"] for each in later.start().each_stop()] == ["2"]
    assert later.output().split() == ["1", "3", "5"]


def test_closures_methods_and_generators_of_a_shared_module_take_edits(launch, module, neighbour):
    kinds, name = module("""
        import asyncio, functools

        def logged(function):
            @functools.wraps(function)
            def wrapper(n):
                return [*function(n), "old"]
            return wrapper

        class Base:
            def word(self, word="old"):
                return word

        class Child(Base):
            def word(self):
                return super().word() + " old"

        def words():
            yield "old"

        async def later():
            return "old"

        @logged
        def everything(n):
            inner = lambda: "old"
            return [Child().word(), *words(), asyncio.run(later()), inner()]
    """)
    theirs = f"client.submit(__import__({name!r}).everything, 1, pure=False).result()"
    before = neighbour(theirs)
    debugger, job = launch(f"""
        from {name} import everything
        for n in range(2):
            print(client.submit(everything, n).result())  # @submit
        client.close()  # @close
    """)
    debugger.break_at(job, ("submit", {"condition": "n == 1"}), "close")
    stop = debugger.start().stop()
    kinds.path.write_text(kinds.path.read_text().replace("old", "new"))
    stop = stop.resume().stop()

    assert neighbour(theirs) == before == "['old old', 'old', 'old', 'old', 'old']"
    assert stop.resume().finish() == 0
    assert debugger.output().splitlines() == [before, before.replace("old", "new")]


def test_an_installed_package_that_is_imported_after_an_edit_takes_it(launch, module, neighbour):
    rules, name = module(
        """
        def rule(n):
            return n + 1  # @rule
        """,
        "site-packages/",
    )
    debugger, job = launch(f"""
        import {name}

        def work(n):
            import {name}  # @import
            return {name}.rule(n)

        print(client.submit(work, 1).result())
    """)
    debugger.break_at(job, "import")
    debugger.break_at(rules, "rule")

    stop = debugger.start().stop()
    rules.edit("n + 1", "n + 10")
    stop = stop.resume().stop()
    assert stop.frames[0]["source"]["path"] == str(rules.path)
    assert neighbour(f"client.submit(__import__({name!r}).rule, 1, pure=False).result()") == "2"
    assert stop.resume().finish() == 0
    assert debugger.output() == "11\n"


def test_a_module_that_was_deployed_again_with_no_restart_is_named(
    launch, module, neighbour, machines
):
    rules, name = module("""
        def kept(n):
            return n  # @kept

        def rule(n):
            return kept(n) + 1
    """)
    assert neighbour(f"client.submit(__import__({name!r}).rule, 1, pure=False).result()") == "2"
    rules.edit("+ 1", "+ 10")
    machines.deploy(rules)
    debugger, _ = launch(f"import {name}\nprint(client.submit({name}.rule, 1).result())")
    debugger.break_at(rules, "kept")

    assert [each["n"] for each in debugger.start().each_stop()] == ["1"]
    assert debugger.output() == "2\n"
    assert "edits do not reach rule. Restart the workers" in debugger.output("console")


def test_a_result_that_the_cluster_keeps_serves_no_other_runs_edit(launch, module):
    rules, name = module("def rule(n):\n    return n + 1\n")
    original = rules.path.read_text()
    for amount in 10, 20:
        debugger, job = launch(f"""
            from {name} import rule
            future = client.submit(rule, 1)  # @submit
            client.publish_dataset(**{{"{name}_{amount}": future}})
            print(future.result())
        """)
        debugger.break_at(job, "submit")
        stop = debugger.start().stop()
        rules.edit("+ 1", f"+ {amount}")
        assert stop.resume().finish() == 0
        assert debugger.output() == f"{1 + amount}\n"
        Script(rules.path, original)


def test_other_stops_work_there_and_a_failure_can_be_replayed(launch, module, tmp_path):
    _, name = module("def rule(n):\n    return 12 // n\n")
    debugger, _ = launch(
        f"""
        import dask.dataframe, pandas, {name}

        def work(n):
            breakpoint()
            return {name}.rule(n)

        def rename(part):
            return part.add_prefix("new_")

        client.submit(work, 0).exception()
        frame = dask.dataframe.from_pandas(pandas.DataFrame({{"n": [1]}}), npartitions=1)
        client.compute(frame.map_partitions(rename, meta={{"n": "int64"}})).exception()
        """,
        record=str(tmp_path / "run"),
    )
    debugger.request("setFunctionBreakpoints", breakpoints=[{"name": "rule"}])

    stop = debugger.start().stop()
    assert (stop.reason, stop.names) == ("breakpoint", ["work"])
    assert "'far'" in debugger.command("%all __import__('socket').gethostname()")
    later = [(each.reason, each.names[0]) for each in stop.resume().each_stop()]
    assert later[:2] == [("function breakpoint", "rule"), ("exception", "rule")]
    assert later[2] == ("exception", "rename")

    def said_by(command):
        words = sys.executable, "-m", "flowdap_adapter", command, tmp_path / "run"
        return subprocess.run(words, capture_output=True, text=True).stdout

    assert f"still fails with ZeroDivisionError at {tmp_path / name}.py:2" in said_by("replay")
    assert f"work raised ZeroDivisionError at {name}.py:2" in (why := said_by("why"))
    assert "FLOWDAP_RUN" not in why


def test_each_recorded_run_notes_files_and_takes_its_spies_along(launch, neighbour, tmp_path):
    look = (
        "[repr((type(e), id(e))) for m in [__import__('sys').modules] for e in (open, m['io'].open,"
        "m['os'].replace, m['sqlite3'].connect, *vars(type(m['os'].environ)).values())]"
    )
    neighbour("client.run(exec, 'import sqlite3')")
    neighbour(f"globals().update(look=lambda: client.run(eval, {look!r}, {{}}))")
    eventually(lambda: "StandIn" not in neighbour("look()"))
    before = neighbour("look()")

    for run in "killed", "ended":
        source = f"""
            def load(name):
                __import__("sqlite3").connect(name)

            client.submit(load, "/nowhere/{run}.db").exception()
        """
        debugger, _ = launch(source, record=str(tmp_path / run))
        stop = debugger.start().stop()
        assert f"/nowhere/{run}.db" in debugger.command("%why")
        assert neighbour("look()") != before
        if run == "killed":
            debugger.process.kill()
        else:
            assert stop.resume().finish() == 0
        eventually(lambda: neighbour("look()") == before)


def test_a_second_job_at_the_same_time_runs_undebugged_and_is_told(launch):
    source = """
        import dask.dataframe, pandas

        def double(n):
            return n * 2  # @double

        print(client.submit(double, 4, pure=False).result())
        frame = dask.dataframe.from_pandas(pandas.DataFrame({"n": [1, 2]}), npartitions=2)
        print(frame.map_partitions(double).n.sum().compute())
    """
    first, job = launch(source)
    first.break_at(job, "double")
    stop = first.start().stop()

    second, job = launch(source, "second.py")
    second.break_at(job, "double")
    assert second.start().finish() == 0
    assert second.output() == "8\n6\n"
    assert "on far: it is debugging another job" in second.output("console")

    first.break_at(Script(job.path.with_name("job.py"), job.path.read_text()))
    assert stop.resume().finish() == 0
    assert first.output() == "8\n6\n"


def test_without_listen_the_result_is_right_also_after_an_edit(launch):
    debugger, job = launch(
        """
        import dask.dataframe, pandas

        def double(n):
            return n * 2

        frame = dask.dataframe.from_pandas(pandas.DataFrame({"n": [1, 2]}), npartitions=2)
        for _ in range(2):
            print(frame.map_partitions(double).n.sum().compute())  # @sum
        """,
        listen=None,
    )
    debugger.break_at(job, "sum", hitCondition="2")
    stop = debugger.start().stop()
    job.edit("n * 2", "n * 3")

    assert stop.resume().finish() == 0
    assert debugger.output() == "6\n9\n"
    assert debugger.output("console").count("add --listen 0.0.0.0") == 1
    assert "run the old code of the rest, and of the modules" in debugger.output("console")


def test_after_a_cut_a_worker_keeps_its_edits_and_fails_without_a_later_one(launch, machines):
    debugger, job = launch("""
        import dask.bag

        def work(n):
            return n * 2  # @work

        print(dask.bag.from_sequence(range(4), npartitions=1).map(work).compute())
        print(client.submit(work, 5).result())  # @second
        print(repr(client.submit(work, 6).exception()))  # @third
    """)
    debugger.break_at(job, "work", "third")
    stop = debugger.start().stop()
    job.edit("n * 2", "n * 3")
    assert stop.resume().stop()["n"] == "1"

    with machines.cut():
        stop = debugger.stop()
        assert stop.line == job.line("third")
        job.edit("n * 3", "n * 4")
        assert stop.resume().finish() == 0

    rows, second, third = debugger.output().splitlines()
    assert (rows, second) == ("[0, 3, 6, 9]", "15")
    assert "fails rather than run the old code" in third
    assert "Lost contact with far" in debugger.output("console")
