"""The geo-tagging sample, and what its README says of it."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import FrameType
from typing import Any

SAMPLES = Path(__file__).parents[2] / "sample_workflows"
SCRIPT = str(SAMPLES / "geo_tagging.py")


def test_the_summary_shows_both_bugs() -> None:
    summary = subprocess.check_output([sys.executable, SCRIPT], text=True)
    assert summary.startswith("2000 tweets tagged\n")
    assert re.search(r"^[1-9]\d* with the wrong city$", summary, re.MULTILINE)
    assert "tweet 688: EST should be CST" in summary


def test_each_breakpoint_in_the_readme_is_hit_once() -> None:
    found = re.findall(r"geo_tagging\.py:(\d+) if (.*?)'", (SAMPLES / "README.md").read_text())
    conditions = {int(line): compile(condition, "README", "eval") for line, condition in found}
    hits = []

    def trace(frame: FrameType, event: str, _: object) -> Any:
        condition = conditions.get(frame.f_lineno) if event == "line" else None
        if condition and eval(condition, frame.f_globals, frame.f_locals):
            hits.append(frame.f_lineno)
        return trace if frame.f_code.co_name in ("__call__", "timezone_tagger") else None

    sample = runpy.run_path(SCRIPT)
    cities = sample["load_cities"]()
    geo_tagger = sample["GeoTagger"](sample["CityIndex"](cities))
    tweets = [tweet for tweet in sample["read_tweets"](cities) if tweet["id"] in (1001, 1374)]
    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        for tweet in tweets:
            sample["timezone_tagger"](geo_tagger(tweet))
    finally:
        sys.settrace(previous)
    assert hits == list(conditions) != []
