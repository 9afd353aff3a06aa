import sys
from pathlib import Path

import pytest

from tests.support.requirements import require


@pytest.fixture(autouse=True)
def spark():
    require("pyspark")


def test_spark_submit_with_a_helper_that_workers_run_as_a_copy(debugger, script):
    helpers = script(
        """
        def shout(text):
            return text.upper()  # @shout
        """,
        "library/helpers.py",
    )
    job = script("""
        from pyspark.sql import SparkSession
        from pyspark.sql.functions import udf

        from helpers import shout

        spark = SparkSession.builder.getOrCreate()

        @udf("string")
        def label(n, word):
            return shout(word * n)

        rows = spark.range(0, 3, 1, 2).selectExpr("id", "'a' as word")
        labels = rows.select(label("id", "word"))  # @driver
        print([value for (value,) in labels.collect()])
    """)
    programs = Path(sys.executable).parent
    options = ["--master", "local[2]", "--conf", "spark.ui.enabled=false"]
    options += ["--driver-java-options", "-XX:TieredStopAtLevel=1"]
    options += ["--py-files", str(helpers.path)]
    debugger.launch(
        command=[str(programs / "spark-submit"), *options, str(job.path)],
        env={"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable},
    )
    debugger.break_at(job, "driver")
    debugger.break_at(helpers, "shout", condition="row.n == 2")

    stop = debugger.start().stop()
    assert (debugger.threads()[stop.thread], stop.names) == ("driver", ["<module>"])

    stop = stop.resume().stop()
    assert stop.names == ["shout", "label"]
    assert stop.frames[0]["source"]["path"] == str(helpers.path)
    assert stop.values("Row")["partition"] == "1"
    stop.evaluate("text = 'fixed'")

    assert stop.resume().finish() == 0
    assert "['', 'A', 'FIXED']" in debugger.output()
