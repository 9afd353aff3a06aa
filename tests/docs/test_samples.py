"""The walk-throughs of sample_workflows/README.md."""

import json
import re

from tests.support.pages import Page

PAGE = Page("sample_workflows/README.md")
CITY, ZONE, COLUMBUS, TOKENIZERS, *HOT_KEY = PAGE.commands


def answering(line, *commands):
    """Each must be one that the page tells the reader to type."""
    assert all(f"`{each}`" in PAGE.text for each in commands)
    return line.replace(" run ", " run" + "".join(f" -c '{each}'" for each in commands) + " ", 1)


def answers(said):
    return [each.partition("\n")[2] for each in said.split("(flowdap) ")[1:]]


def test_the_wrong_city(shell):
    said = answers(shell(answering(CITY, "p city", "p found", "n", "p city", "c")))
    assert "Peachtree City" in said[0]
    assert "Fayetteville" in said[1]
    assert said[3] == said[1]
    assert said[4].startswith("2000 tweets tagged")


def test_the_wrong_time_zone(shell):
    said = answers(shell(answering(ZONE, 'p tweet["city"]', "c")))
    assert "name='Columbus', state='GA'" in said[0]


def test_columbus(shell):
    said = shell(answering(COLUMBUS, *["c"] * 10))
    stopped = set(re.findall(r"^row = {'id': (\d+)", said, re.M))
    assert "1374" in stopped & set(re.findall(r"tweet (\d+): EST should be CST", said))
    assert len(stopped) < 10


def test_tokenizers(shell):
    commands = "p tokens", "p at(sentiment, tokens, line=25)", "c"
    said = answers(shell(answering(TOKENIZERS, *commands, *commands)))
    assert "'didn', 't'" in said[0]
    assert '"didn\'t"' in said[1]
    assert "'well-made'" in said[4]
    assert "stopped" not in said[5]


def test_hot_key(shell, tmp_path):
    skewed, page, spread, comparison = map(shell, HOT_KEY)
    assert re.search("Guests .*", skewed)[0] in spread
    assert all((tmp_path / each.strip()).is_file() for each in (page, comparison))

    report = json.loads(shell(f"{HOT_KEY[-1]} --json"))
    (skew,) = (each for each in report["findings"] if each["kind"] == "skew")
    assert skew["title"] in " ".join(PAGE.text.split())
    assert "skew" not in [each["kind"] for each in report["other"]["findings"]]
    (node,) = (each for each in report["nodes"] if each["name"] == "add_score")
    assert (node["rowsIn"], node["errors"], len(node["workers"])) == (4000, 0, 4)
    assert node["computeSeconds"] >= 2
    assert node["transferSeconds"] >= 0
    assert {"from": "by_customer", "to": "add_score"} in report["edges"]
