"""One Spark for many tests: under the debugger, through Connect, or undebugged."""

import importlib.metadata
import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.conformance import driver
from tests.conformance.engines.row import Engine
from tests.conformance.shared import END, Lender, environment
from tests.support.dap import PATIENCE_SECONDS
from tests.support.debugger import Script
from tests.support.requirements import require

START = """
from pyspark.sql import SparkSession

def start():
    return (
        SparkSession.builder{where}
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .getOrCreate()
    )
"""
CLASSIC = START.format(where='.master("local[2,2]")')

PRELUDE = """
from typing import Iterator, Tuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Window, functions as F

import engine

spark = engine.start()
numbers = spark.range(0, 4, 1, 2)
pairs = numbers.selectExpr("id % 2 as k", "id")
"""


def needs_spark_4():
    if importlib.metadata.version("pyspark").startswith("3."):
        pytest.skip("not in Spark 3.5's package")


def write_job(path, *parts):
    return Script(path, PRELUDE + "".join(map(textwrap.dedent, parts)))


def run_undebugged(folder, scripts):
    """What each prints."""
    Script(folder / "engine.py", CLASSIC)
    (requests := folder / "requests").write_text("".join(f"{each}\n" for each in scripts))
    done = subprocess.run(
        [sys.executable, driver.__file__, requests],
        cwd=folder,
        env=os.environ | environment(folder),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS * len(scripts),
    )
    assert done.returncode == 0, done.stderr
    return [each.strip() for each in done.stdout.split(END)[:-1]]


def graph_of(debugger):
    """Nodes by name, and edges as pairs of names."""
    graph = debugger.request("flowdap/graph")
    names = {node["id"]: node["name"] for node in graph["nodes"]}
    edges = {(names[edge["from"]], names[edge["to"]]) for edge in graph["edges"]}
    return {node["name"]: node for node in graph["nodes"]}, edges


def submit(job, *options):
    """Launch keys."""
    command = [str(Path(sys.executable).with_name("spark-submit")), "--master", "local[2]"]
    command += ["--conf", "spark.ui.enabled=false"]
    command += ["--driver-java-options", "-XX:TieredStopAtLevel=1", *options, str(job.path)]
    return {"command": command, "env": environment(job.path.parent)}


class Pool(Lender):
    """One Spark at a time, classic or through Connect."""

    _kind = None

    def lend(self, kind, records=False):
        require("pyspark")
        if kind == "connect":
            needs_spark_4()
        if (kind, records) != self._kind:
            self.close()
        self._kind = kind, records
        source = CLASSIC if kind == "classic" else _connect()
        return super().lend(lambda: Engine(source, records=records))


def _connect():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    binding = '.config("spark.connect.grpc.binding.{}", "{}")'.format
    where = '.remote("local[2]")' + binding("address", "127.0.0.1") + binding("port", port)
    # The client dials its default port, whatever the server is told.
    dial = f"DefaultChannelBuilder.default_port = staticmethod(lambda: {port})\n"
    imports = "from pyspark.sql.connect.client import DefaultChannelBuilder\n"
    return imports + dial + START.format(where=where)
