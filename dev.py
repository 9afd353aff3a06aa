"""Sets up a private environment in this folder, then runs a task in it. Needs only Python.

python dev.py demo         the geo-tagging sample under the debugger
python dev.py test [ARGS]  the tests; ARGS go to pytest
python dev.py lint         ruff and mypy
python dev.py bench [ARGS] the benchmarks

FLOWDAP_ENGINES names the engines to install and test: any of spark (or spark35), ray and dask.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENGINES = os.environ.setdefault("FLOWDAP_ENGINES", "spark,ray,dask")
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
# Spark 3.5 needs older libraries than the rest.
ENVIRONMENT = ROOT / f".venv-{VERSION}{'-spark35' * ('spark35' in ENGINES)}"
PYTHON = str(ENVIRONMENT / "bin" / "python")

SAMPLE = "sample_workflows/geo_tagging.py"
BREAKPOINT = f'{SAMPLE}:78 if tweet["id"] == 1001 and radius == 11'

WITH_ENGINES = f"test,{ENGINES}".strip(",")

# Each task: the extras that it needs, and its commands, as arguments of `python -m`.
TASKS = {
    "demo": ("samples", [["flowdap_adapter", "run", "-b", BREAKPOINT, "{args}", SAMPLE]]),
    "test": (WITH_ENGINES, [["pytest", "-n", "2", "--dist", "loadgroup", "{args}"]]),
    "lint": ("lint", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
    "bench": (f"bench,{WITH_ENGINES}", [["benchmarks", "{args}"]]),
}


def install(extra: str) -> None:
    project = (ROOT / "pyproject.toml").read_bytes()
    installed = ENVIRONMENT / f"{extra}.installed"
    if installed.exists() and installed.read_bytes() == project:
        return
    print(f"Installing flowdap[{extra}] into {ENVIRONMENT.name}", file=sys.stderr)
    if not (ENVIRONMENT / "bin" / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    uv = shutil.which("uv")  # several times quicker
    pip = [uv, "pip", "install", "--python", PYTHON] if uv else [PYTHON, "-m", "pip", "install"]
    if subprocess.run([*pip, "--quiet", "-e", f".[{extra}]"], stdout=sys.stderr).returncode:
        sys.exit("The installation failed, as it says above.")
    installed.write_bytes(project)


def main(task: str = "", *args: str) -> None:
    if task not in TASKS:
        sys.exit(__doc__)
    os.chdir(ROOT)
    extra, commands = TASKS[task]
    install(extra)
    *earlier, last = (
        [PYTHON, "-m", *(each for word in words for each in (args if word == "{args}" else [word]))]
        for words in commands
    )
    for command in earlier:
        if status := subprocess.run(command).returncode:
            sys.exit(status)
    os.execv(PYTHON, last)  # so that Ctrl-C is the task's to handle


if __name__ == "__main__":
    main(*sys.argv[1:])
