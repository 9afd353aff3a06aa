import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def stops_of(debugger, sample):
    """At the breakpoint that the samples' README gives."""
    readme = (ROOT / "sample_workflows/README.md").read_text()
    path, line, condition = re.search(rf"-b '(\S+/{sample}):(\d+) if (.*?)' ", readme).groups()
    debugger.launch(program=str(ROOT / path))
    wanted = [{"line": int(line), "condition": condition}]
    debugger.request("setBreakpoints", source={"path": str(ROOT / path)}, breakpoints=wanted)
    return debugger.start().each_stop()


def test_columbus(debugger):
    stopped = {stop["tweet['id']"] for stop in stops_of(debugger, "columbus.py")}
    wrong = set(re.findall(r"tweet (\d+): EST should be CST", debugger.output()))
    assert "1374" in wrong & stopped
    assert len(stopped) < 10


def test_tokenizers(debugger):
    stops = stops_of(debugger, "tokenizers_disagree.py")
    seen = [(stop["tokens[1]"], stop["at(sentiment, tokens, line=25)[1]"]) for stop in stops]
    assert seen == [("'didn'", '"didn\'t"'), ("'well'", "'well-made'")]
