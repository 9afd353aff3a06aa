import argparse
import os
import platform
from pathlib import Path

from benchmarks import udon

parser = argparse.ArgumentParser(
    prog="benchmarks.udon",
    description="Prints Markdown tables. It keeps to the last of the cores that it may use.",
)
parser.add_argument(
    "--minutes",
    type=float,
    default=udon.MINUTES,
    help=f"restart the jobs for so long, and at least {udon.LEAST_RESTARTS} times"
    " (default: %(default)s)",
)
parser.add_argument("--plot", type=Path, metavar="SVG", help="also draw the workloads here")
options = parser.parse_args()
if options.plot and not (options.plot.suffix == ".svg" and options.plot.parent.is_dir()):
    parser.error(f"--plot needs an .svg file in a folder that exists, not {options.plot}")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed flowdap has its bytecode cached
print(f"Python {platform.python_version()}, {platform.machine()}\n")
udon.run(options.minutes, options.plot)
