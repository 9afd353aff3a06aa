"""The examples in the pyspark package print the same with and without flowdap.

FLOWDAP_TEST_ALL_EXAMPLES=1 adds the slower ones. Left out are those that print random numbers, or
need a server or files that the package lacks.
"""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

from tests.engines.spark.sessions import run_undebugged
from tests.support.debugger import Script
from tests.support.requirements import require

pytestmark = [pytest.mark.xdist_group("spark-stops"), pytest.mark.timeout(900)]

EXAMPLES = {
    "wordcount.py": ["{data}/sample_fpgrowth.txt"],
    "pagerank.py": ["{data}/pagerank_data.txt", "1"],
}
if os.environ.get("FLOWDAP_TEST_ALL_EXAMPLES"):
    EXAMPLES |= {
        "als.py": ["10", "20", "3", "2"],
        "kmeans.py": ["{data}/kmeans_data.txt", "2", "0.1"],
        "logistic_regression.py": ["{folder}/points.txt", "2"],
        "sort.py": ["{folder}/numbers.txt"],
        "transitive_closure.py": [],
        "sql/arrow.py": [],
        "sql/udtf.py": [],
        "ml/tokenizer_example.py": [],
    }

RUN = """
import runpy, sys
import engine, numpy

engine.start()
numpy.random.seed(1)
sys.argv = {argv!r}
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """For each, a script that runs it, and what that prints undebugged."""
    require("pyspark")
    package = Path(importlib.util.find_spec("pyspark").origin).parent
    folder = tmp_path_factory.mktemp("examples")
    (folder / "numbers.txt").write_text("3 1 2\n9 7 8\n")
    (folder / "points.txt").write_text("".join(f"{n % 2}{f' {n}' * 10}\n" for n in range(6)))
    scripts = {}
    for name, args in EXAMPLES.items():
        # In `site-packages` they would be no code of the user's.
        copy = folder / f"example_{Path(name).name}"
        shutil.copy(package / "examples/src/main/python" / name, copy)
        args = [each.format(data=package / "data/mllib", folder=folder) for each in args]
        source = RUN.format(argv=[str(copy), *args])
        scripts[name] = Script(folder / f"run_{copy.name}", source)
    printed = run_undebugged(folder, [each.path for each in scripts.values()])
    return dict(zip(scripts, zip(scripts.values(), printed, strict=True), strict=True))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_the_same(examples, classic, name):
    script, undebugged = examples[name]
    assert undebugged
    assert classic.run(script).finish() == undebugged
    assert "not built as" not in classic.output("console")
