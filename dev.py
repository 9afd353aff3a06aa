"""Sets up a private environment in this folder, then runs a task in it. Needs only Python.

python dev.py demo         the geo-tagging sample under the debugger
python dev.py test [ARGS]  the tests; ARGS go to pytest
python dev.py lint         ruff and mypy
python dev.py bench [ARGS] the benchmarks
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / f".venv-{sys.version_info.major}.{sys.version_info.minor}"
PYTHON = str(ENVIRONMENT / "bin" / "python")

SAMPLE = "sample_workflows/geo_tagging.py"
BREAKPOINT = f'{SAMPLE}:78 if tweet["id"] == 1001 and radius == 11'

# Each task: the extra that it needs, and its commands, as arguments of `python -m`.
TASKS = {
    "demo": ("samples", [["flowdap_adapter", "run", "-b", BREAKPOINT, "{args}", SAMPLE]]),
    "test": ("test", [["pytest", "-n", "2", "--dist", "loadgroup", "{args}"]]),
    "lint": ("lint", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
    "bench": ("test", [["benchmarks", "{args}"]]),
}


def install(extra: str) -> None:
    project = (ROOT / "pyproject.toml").read_bytes()
    installed = ENVIRONMENT / f"{extra}.installed"
    if installed.exists() and installed.read_bytes() == project:
        return
    print(f"Installing flowdap[{extra}] into {ENVIRONMENT.name}", file=sys.stderr)
    if not (ENVIRONMENT / "bin" / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]"]
    if subprocess.run(pip, stdout=sys.stderr).returncode:
        sys.exit("The installation failed; pip says why above.")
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
