"""A standalone Spark cluster on another machine."""

import importlib.util
import sys
import textwrap
from pathlib import Path

import pytest

from flowdap.wire.handshake import Ticket
from tests.clusters.machines import FAR, HOME, HOME_BY_SECOND_CABLE
from tests.conformance.engines.row import Engine
from tests.conformance.shared import SharedDebugger
from tests.support.requirements import require

pytestmark = pytest.mark.xdist_group("spark-cluster")

MASTER = f"spark://{FAR}:7077"
QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
ENGINE = f"""
import os
from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master({MASTER!r})
    .config("spark.driver.host", {HOME!r})
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.eventLog.enabled", "true")
    .config("spark.eventLog.dir", os.getcwd())
    .config("spark.eventLog.compress", "false")
    .config("spark.eventLog.rolling.enabled", "false")
    .config("spark.task.maxFailures", "1")
    .config("spark.driver.extraJavaOptions", {QUICK!r})
    .config("spark.executor.extraJavaOptions", {QUICK!r})
    .getOrCreate()
)
"""
HEAD = "from engine import spark\nfrom pyspark.sql.functions import pandas_udf, udf\n"


@pytest.fixture(scope="module")
def session(machines, tmp_path_factory):
    require("pyspark")
    home = Path(importlib.util.find_spec("pyspark").origin).parent
    settings = {"SPARK_LOCAL_IP": FAR, "SPARK_HOME": str(home), "SPARK_DAEMON_JAVA_OPTS": QUICK}
    work = "--cores", "1", "--memory", "1g", "--work-dir", str(machines.folder / "work"), MASTER
    for daemon, options in ("master.Master", ()), ("worker.Worker", work):
        command = home / "bin/spark-class", f"org.apache.spark.deploy.{daemon}", "--host", FAR
        machines.start(machines.far, *command, *options, PYSPARK_PYTHON=sys.executable, **settings)
    keys = {"listen": HOME_BY_SECOND_CABLE, "env": {"SPARK_LOCAL_IP": HOME}}
    engine = Engine(ENGINE, prepare=lambda _: keys, prefix=machines.home.prefix, records=True)
    shared = SharedDebugger(engine, tmp_path_factory.mktemp("driver"))
    yield shared
    shared.close()


@pytest.fixture
def debugger(session):
    assert not session.is_running, "an earlier test has left its job unfinished"
    session.reset()
    return session


@pytest.fixture
def job(script):
    return lambda source: script(HEAD + textwrap.dedent(source))


def test_a_udf_is_debugged_where_neither_its_file_nor_flowdap_is(debugger, job, machines):
    script = job("""
        import os, socket

        @udf("long")
        def share(n):
            whole = 12  # @whole
            return whole // (n - 1) // (n - 2)  # @divide

        print([value for (value,) in spark.range(0, 4, 1, 1).select(share("id")).collect()])
    """)
    debugger.break_at(script, "whole", condition="row == 0")

    stop = debugger.run(script).stop()
    assert (stop.names, stop.frames[0]["source"]["path"]) == (["share"], str(script.path))
    assert stop[f"socket.gethostname(), os.path.exists({str(script.path)!r})"] == "('far', False)"
    assert stop.values("Row")["partition"] == "0"
    secret = Ticket.find(stop["__import__('flowdap.udfs').udfs.late_run"].strip("'")).secret
    assert stop.step().line == script.line("divide")
    stop = stop.resume().stop()
    assert (stop.reason, stop["row"]) == ("exception", "1")
    script.edit("whole // (n - 1)", "whole * 10")
    debugger.command("%retry")
    assert debugger.stop()["row"] == "2"
    debugger.command("%skip")
    assert debugger.finish() == "[6, -120, None, 120]"
    (task,), _ = debugger.profile("share")
    assert task.counters, "the task that brings flowdap to a worker is timed as any other"
    (events,) = debugger.folder.glob("app-*")  # all that Spark's UI shows comes from these
    for text in events.read_text(), machines.log, debugger.output("stderr"):
        assert secret not in text
        assert ",".join(map(str, secret.encode())) not in text.replace(" ", "")


def test_a_copied_module_binds_and_a_keyed_term_crosses_stages(debugger, job):
    rules = debugger.module("""
        def check(n):
            return n  # @check
    """)
    script = job(f"""
        from {rules.path.stem} import check

        def square(n):
            result = n * n
            return n  # @square

        spark.sparkContext.addPyFile({str(rules.path)!r})
        rows = spark.sparkContext.parallelize(range(4), 1).map(square).repartition(2)
        print(sorted(rows.map(check).collect()))
    """)
    term = f"at(square, result, line={script.line('square')}, key=n)"
    debugger.break_at(rules, "check", condition=f"{term} == 9")

    stop = debugger.run(script).stop()
    assert (stop["n"], stop.frames[0]["source"]["path"]) == ("3", str(rules.path))
    debugger.break_at(rules)
    rules.edit("return n", "return n + 100")
    debugger.command("%retry")
    assert debugger.finish().endswith(", 103]")


def test_a_new_worker_that_cannot_dial_in_fails_for_want_of_the_edits(debugger, job, machines):
    script = job("""
        import os

        def leave(n):
            os._exit(1)

        def work(n):
            return n

        for function in leave, work:
            try:
                spark.sparkContext.parallelize([1], 1).map(function).collect()  # @run
            except Exception as error:
                print("fails rather than run the old code" in str(error))
    """)
    debugger.break_at(script, "run", condition="function is work")
    stop = debugger.run(script).stop()
    script.edit("return n", "return -n")
    debugger.command("%reload")
    with machines.cut():
        assert stop.resume().finish().split() == ["False", "True"]
    (log,) = machines.folder.glob("work/*/*/stderr")
    assert "cannot reach port" in log.read_text()
