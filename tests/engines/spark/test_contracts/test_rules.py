"""The rules must alarm exactly where real Spark is not faithful, and name what it does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engines.spark.sessions import needs_spark_4
from tests.engines.spark.test_contracts.cells import SHEETS
from tests.support.requirements import require

pytestmark = [pytest.mark.xdist_group("spark-contracts"), pytest.mark.timeout(600)]

# Patterns of declared type and of value, where the rules keep silent on purpose.
SILENCES = {
    "Arrow reads a number as a count since 1970, which may be meant": (
        "date|timestamp",
        r"(S\(\[)?(\d|Decimal|np\.)",
    ),
    "Arrow gives a date's days since 1970, which may be meant": ("int", r"(S\(\[)?date\("),
    "an unsafe cast cuts to the declared scale, which is as harmless as rounding": (
        r"decimal\(5,2\)",
        r"Decimal\('1\.239'\)",
    ),
    "to look at an iterator is to use it up": ("array<double>", r".*for each in"),
}


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    require("pyspark")
    folder = tmp_path_factory.mktemp("survey")
    settings = {
        "PYTHONPATH": str(Path(__file__).parents[4]),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SURVEY_LOG": str(folder / "log"),
        "TZ": "UTC",
    }
    done = subprocess.run(
        [sys.executable, "-m", "tests.engines.spark.test_contracts.survey", "found.json"],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-5000:]
    return json.loads((folder / "found.json").read_text())


def foretold(cell):
    if cell["said"] is None:
        return "faithful"
    outcome = cell["said"][-1]
    if outcome.startswith("Spark fails"):
        return "rejected"
    return "null" if "null" in outcome else "mangled"


def is_deliberate_silence(sheet, cell):
    return (
        cell["said"] is None
        and sheet != "pickled"
        and any(
            re.fullmatch(declared, cell["declared"]) and re.match(source, cell["source"])
            for declared, source in SILENCES.values()
        )
    )


@pytest.mark.parametrize("sheet", SHEETS)
def test_the_rules_foretell_what_spark_does(survey, sheet):
    if SHEETS[sheet].needs_spark_4:
        needs_spark_4()
    cells = survey[sheet]
    assert len(cells) == sum(map(len, SHEETS[sheet].cells.values()))
    wrong = [cell for cell in cells if foretold(cell) != cell["real"]]
    assert [cell for cell in wrong if not is_deliberate_silence(sheet, cell)] == []
    assert [cell for cell in cells if cell["is_quick"] and cell["real"] != "faithful"] == []


def test_spark_messages_hold_no_data(survey):
    said = {" ".join(cell["said"]) for cells in survey.values() for cell in cells if cell["said"]}
    assert said
    assert [each for each in said if re.search(r"2020|1\.5|1\.25|999|'text'|RED", each)] == []
