"""Each workload's slowdown under the three debuggers."""

import platform
import statistics
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.udon.experiments import BOTH, Table

BARS = {"pdb": ("pdb", "#b4b9c0"), "debugpy": ("debugpy", "#6e7781"), BOTH: ("flowdap", "#0969da")}
THICKNESS = 0.27
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "flowdap", "font.size": 9}


@rc_context(STYLE)
def draw(table: Table, path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for offset, (column, (label, color)) in enumerate(BARS.items(), -1):
        ratios = [statistics.median(cells[column]) for cells in table.values()]
        places = [row + offset * THICKNESS for row in range(len(table))]
        lengths = [ratio - 1 for ratio in ratios]
        axes.barh(places, lengths, THICKNESS, left=1, label=label, color=color)
        for place, ratio in zip(places, ratios, strict=True):
            text = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"
            ink = color if column == BOTH else "#24292f"
            axes.text(max(ratio, 1) * 1.03, place, text, va="center", color=ink, size=8)
    axes.set_xscale("log")
    axes.set_xlim(left=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.set_xlabel(f"CPU time against plain Python {platform.python_version()}, log scale")
    axes.set_yticks(range(len(table)), list(table))
    axes.invert_yaxis()
    axes.set_title("A conditional breakpoint that never fires", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
