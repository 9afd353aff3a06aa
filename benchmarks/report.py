"""What `flowdap report` takes, and how that grows with the tasks and with the workers."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import print_table, spread
from tests.report.planting import crowd

SIZES = (100_000, 1000), (100_000, 10), (100_000, 10_000), (10_000, 1000)
ROUNDS = 5


def wall_seconds(run: Path) -> float:
    command = [sys.executable, "-m", "flowdap_adapter", "report", str(run)]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = [crowd(*size).save(Path(folder, str(index))) for index, size in enumerate(SIZES)]
        rounds = [[wall_seconds(each) for each in runs] for _ in range(ROUNDS)]
        rows = [
            [
                *(f"{number:,}" for number in size),
                spread([seconds[index] for seconds in rounds], 1),
                spread([seconds[index] / seconds[0] for seconds in rounds]),
                f"{(runs[index] / 'report.html').stat().st_size / 1e6:.1f}",
            ]
            for index, size in enumerate(SIZES)
        ]
    print_table(("tasks", "workers", "seconds", "against the first", "MB"), rows)
