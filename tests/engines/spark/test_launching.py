"""Jobs that need a Spark of their own."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.conformance.shared import environment
from tests.engines.spark.sessions import CLASSIC, submit
from tests.support.dap import PATIENCE_SECONDS
from tests.support.requirements import require

pytestmark = pytest.mark.xdist_group("spark-launching")


@pytest.fixture(autouse=True)
def spark():
    require("pyspark")


def test_spark_submit_with_helpers_that_workers_run_as_copies(debugger, script, tmp_path):
    helpers = script(
        """
        def shout(text):
            return text.upper()  # @shout
        """,
        "library/helpers.py",
    )
    zipped = script(
        """
        def repeat(word, n):
            return word * n  # @repeat
        """,
        "library/words/__init__.py",
    )
    with zipfile.ZipFile(tmp_path / "words.zip", "w") as archive:
        archive.write(zipped.path, "words/__init__.py")
    job = script("""
        from pyspark.sql import SparkSession
        from pyspark.sql.functions import udf

        from helpers import shout
        from words import repeat

        spark = SparkSession.builder.getOrCreate()

        @udf("string")
        def label(n, word):
            return shout(repeat(word, n))

        rows = spark.range(0, 3, 1, 2).selectExpr("id", "'a' as word")
        labels = rows.select(label("id", "word"))  # @driver
        print([value for (value,) in labels.collect()])
        print("speculation:", spark.sparkContext.getConf().get("spark.speculation"))
    """)
    files = f"{helpers.path},{tmp_path / 'words.zip'}"
    debugger.launch(**submit(job, "--py-files", files, "--conf", "spark.speculation=true"))
    debugger.break_at(job, "driver")
    debugger.break_at(helpers, "shout", condition="row.n == 2")
    debugger.break_at(zipped, "repeat", condition="row.n == 2")

    stop = debugger.start().stop()
    assert (debugger.threads()[stop.thread], stop.names) == ("driver", ["<module>"])

    stop = stop.resume().stop()
    assert stop.frames[0]["source"]["path"] == str(zipped.path)
    stop = stop.resume().stop()
    assert stop.names == ["shout", "label"]
    assert stop.frames[0]["source"]["path"] == str(helpers.path)
    assert stop.values("Row")["partition"] == "1"
    stop.evaluate("text = 'fixed'")

    assert stop.resume().finish() == 0
    assert "['', 'A', 'FIXED']" in debugger.output()
    assert "speculation: false" in debugger.output()
    assert "spark.speculation=false, spark.sql.broadcastTimeout=-1" in debugger.output("console")


def test_a_udf_is_debugged_from_its_pytest_test(debugger, script, tmp_path):
    script(CLASSIC, "engine.py")
    tests = script(
        """
        import engine, pytest
        from pyspark.errors import PythonException
        from pyspark.sql.functions import udf
        from pyspark.sql.types import LongType

        @pytest.fixture(scope="session")
        def spark():
            return engine.start()

        @udf(LongType())
        def share(n):
            assert n >= 0
            return 12 // n  # @divide

        def test_shares(spark, capsys):
            spark.range(3, 5).select(share("id")).show()
            assert "|        4|" in capsys.readouterr().out

        def test_zero(spark):
            with pytest.raises(PythonException, match="ZeroDivisionError"):
                spark.range(0, 1, 1, 1).coalesce(1).select(share("id")).collect()
        """,
        "test_shares.py",
    )
    env = environment(tmp_path) | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    args = ["-q", "-p", "no:cacheprovider", tests.path.name]
    debugger.launch(module="pytest", args=args, cwd=str(tmp_path), env=env)
    debugger.break_at(tests, "divide", condition="row == 3")

    stop = debugger.start().stop()
    assert (stop.reason, stop.names, stop["12 // n"]) == ("breakpoint", ["share"], "4")
    debugger.break_at(tests)
    stop.resume()
    failures = {(each.reason, each.line, each["row"]) for each in debugger.each_stop()}
    assert failures == {("exception", tests.line("divide"), "0")}
    assert debugger.exit_code == 0
    assert "2 passed" in debugger.output()


def test_a_spark_that_is_built_otherwise_gets_one_message_and_runs(debugger, script, tmp_path):
    script(CLASSIC, "engine.py")
    job = script("""
        import engine
        from pyspark.sql import functions
        from pyspark.sql.udf import UserDefinedFunction as Udf

        def moved(self):
            import sys
            if "flowdap" in sys._getframe(1).f_globals["__name__"]:
                raise AttributeError("evalType has moved")
            return self.kind

        Udf.evalType = property(moved, lambda self, kind: setattr(self, "kind", kind))

        def double(n):
            return n * 2  # @double

        spark = engine.start()
        print(spark.range(2).select(functions.udf(double, "long")("id")).tail(1)[0][0])
        print(spark.sparkContext.parallelize([3], 1).map(double).collect())
    """)
    debugger.launch(job, env=environment(tmp_path)).break_at(job, "double")
    assert debugger.start().finish() == 0
    assert debugger.output().split() == ["2", "[6]"]
    assert debugger.output("console").count("is not built as flowdap expects") == 1


def test_enable_may_follow_a_session_whose_workers_lack_flowdap(script, tmp_path):
    script(CLASSIC, "engine.py")
    job = script("""
        import engine, flowdap
        from pyspark.sql import functions
        spark = engine.start()
        flowdap.enable(on_error="skip")
        share = functions.udf(lambda n: 6 // n, "long", useArrow=False)
        print([each for (each,) in spark.range(3).select(share("id")).collect()])
        print(spark.sparkContext.parallelize([1, 2]).map(lambda n: -n).collect())
        """)
    bare = {"PYSPARK_PYTHON": os.path.realpath(sys.executable)}  # outside the environment
    done = subprocess.run(
        [sys.executable, job.path],
        env=os.environ | environment(tmp_path) | bare,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE_SECONDS,
    )
    assert done.stdout == "[None, 6, 3]\n[-1, -2]\n", done.stderr
