import argparse
import os
import platform

from benchmarks import (
    dask_jobs,
    edits,
    flood,
    latency,
    overhead,
    parts,
    ray_data,
    recording,
    report,
    scale,
    spans,
    spark,
    startup,
    tasks,
    udon,
    why,
    workflow,
)

SUITES = {
    "overhead": overhead.run,
    "parts": parts.run,
    "tasks": tasks.run,
    "startup": startup.run,
    "latency": latency.run,
    "edits": edits.run,
    "spans": spans.run,
    "udon": udon.run,
    "scale": scale.run,
    "flood": flood.run,
    "spark": spark.run,
    "ray": ray_data.run,
    "dask": dask_jobs.run,
    "workflow": workflow.run,
    "recording": recording.run,
    "report": report.run,
    "why": why.run,
}

parser = argparse.ArgumentParser(prog="benchmarks", description="Prints Markdown tables.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)}")
chosen = parser.parse_args().suites or SUITES
if unknown := set(chosen) - SUITES.keys():
    parser.error(f"no such suite: {', '.join(unknown)}")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed flowdap has its bytecode cached
print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
for name in chosen:
    print(f"\n## {name}\n")
    SUITES[name]()
