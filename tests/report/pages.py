"""`python -m tests.report.pages FOLDER` writes the pages that the browser's test opens."""

import sys
from pathlib import Path

from flowdap_adapter.recording.profile import Pause, Slowest, SlowRow, Worker
from flowdap_adapter.report.command import report
from tests.report.planting import Planted, crowd

MARKUP = "x</script><img src=x onerror=alert(1)>{a|b}{c}$data"


def job(sizes):
    """Four workers parse for 1.2 s, and then score."""
    path = ["Scan", "Filter", "Project", "parse", "Exchange", "Sort", "score"]
    planted = Planted(jitter=0).graph(path).stage("parse", [1000] * 4, transfer=0.2, keeps=0.25)
    return planted.stage("score", sizes, pace=1e-2, transfer=0).add(Pause(60, 70))


def hostile():
    planted = Planted(1).graph([f"X{MARKUP}", MARKUP], kinds={MARKUP: MARKUP})
    planted.stage(MARKUP, [1000]).fail(MARKUP, MARKUP, MARKUP)
    planted.entries[-1].location, planted.entries[-1].counters = MARKUP, {MARKUP: 1}
    return planted.add(Worker(1, 1, MARKUP), Slowest(MARKUP, [SlowRow(0.9, 1, 1, MARKUP, MARKUP)]))


def tangle():
    """A job that planned anew in a loop."""
    paths = ([f"Scan#{n}", "score", f"Project#{n}"] for n in range(500))
    return Planted().graph(*paths).stage("score", [10] * 4)


def main(folder):
    runs = {
        "skewed": job([100, 100, 700, 100]).save(folder / "skewed"),
        "even": job([250] * 4).save(folder / "even"),
        "hostile": hostile().save(folder / "<b>hostile", killed=True),
        "empty": Planted().save(folder / "empty"),
        "tangle": tangle().save(folder / "tangle"),
        "crowd": crowd(10_000, 1000).save(folder / "crowd"),
    }
    for page in "skewed", "skewed-even", "hostile", "empty", "empty-even", "tangle", "crowd":
        words = [str(runs[name]) for name in page.split("-")]
        report([*words, "-o", str(folder / f"{page}.html")], standalone_mode=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
